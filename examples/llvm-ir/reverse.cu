// Reverses each block's part of an array. With -DFORGETFUL it has a race.
// It includes no header, so clang needs no toolkit for it.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

extern "C" __global__ __attribute__((launch_bounds(64))) void reverse(int *data) {
  __shared__ int tile[64];
  int thread = __nvvm_read_ptx_sreg_tid_x();
  int threads = __nvvm_read_ptx_sreg_ntid_x();
  int *own = data + __nvvm_read_ptx_sreg_ctaid_x() * threads + thread;
  tile[thread] = *own;
#ifndef FORGETFUL
  __syncthreads();
#endif
  *own = tile[threads - 1 - thread];
}
