// What these tests need of CUDA's and HIP's headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __noinline__ __attribute__((noinline))
#define KERNEL extern "C" __global__ void

extern "C" __device__ int printf(const char *, ...);

#ifdef __AMDGCN__
__device__ inline unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }
__device__ inline unsigned row() { return __builtin_amdgcn_workitem_id_y(); }
__device__ inline unsigned block() { return __builtin_amdgcn_workgroup_id_x(); }
__device__ inline unsigned threads() { return __builtin_amdgcn_workgroup_size_x(); }
__device__ inline unsigned blocks() { return __builtin_amdgcn_grid_size_x() / threads(); }
__device__ inline void meet() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__device__ inline int exchange(int value, int mask) {
  int lane = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0));
  return __builtin_amdgcn_ds_bpermute((lane ^ mask) * 4, value);
}
#define REGISTER "v"
#else
__device__ inline unsigned thread() { return __nvvm_read_ptx_sreg_tid_x(); }
__device__ inline unsigned row() { return __nvvm_read_ptx_sreg_tid_y(); }
__device__ inline unsigned block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
__device__ inline unsigned threads() { return __nvvm_read_ptx_sreg_ntid_x(); }
__device__ inline unsigned blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }
__device__ inline void meet() { __syncthreads(); }
__device__ inline int exchange(int value, int mask) { return __nvvm_shfl_sync_bfly_i32(-1, value, mask, 31); }
#define REGISTER "r"
#endif

__device__ inline unsigned position() { return block() * threads() + thread(); }
