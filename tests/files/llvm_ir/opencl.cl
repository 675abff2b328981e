// OpenCL C runs where the module defines its builtins. One that it does not define is named.
// RUN: . %S/clang.sh
// RUN: for target in "nvptx64-nvidia-cuda -march=sm_80 --cuda-feature=+ptx80" "amdgcn-amd-amdhsa -mcpu=gfx942"; do
// RUN:   for level in -O0 -O3; do
// RUN:     clang --target=$target -nogpulib $level -DBUILTINS -S -emit-llvm %s -o k.ll
// RUN:     warpbound run k.ll --block 4 --shared-bytes 32 --args 4xf32=1:2:3:4,16,1xf32=10,4xf32=0:0:0:0.5 | FileCheck %s
// RUN:     refused warpbound run k.ll --block 8 | FileCheck %s --check-prefix=BLOCK
// RUN:     warpbound compile k.ll -o k.s
// RUN:   done
// RUN:   clang --target=$target -nogpulib -S -emit-llvm %s -o k.ll
// RUN:   refused warpbound compile k.ll | FileCheck %s --check-prefix=UNDEFINED
// RUN: done

// CHECK: argument 0: 4xf32 [40.5, 30.5, 20.5, 10.5]
// BLOCK: error: --block makes the block size x 8, but reqd_work_group_size allows 4
// UNDEFINED: k.ll:{{[0-9:]+}} error: '_Z{{.*}}' is used in device code but has no definition there

#ifdef BUILTINS
uint thread_x(void) __asm__("llvm.gpu.thread.id.x");
void sync_threads(void) __asm__("llvm.gpu.sync.threads");
__attribute__((overloadable)) size_t get_local_id(uint axis) { return axis == 0 ? thread_x() : 0; }
__attribute__((overloadable)) void barrier(cl_mem_fence_flags flags) { sync_threads(); }
#endif

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void reverse(global float *data, local float *tile, constant float *scale, float4 shift) {
  size_t id = get_local_id(0);
  tile[id] = data[id];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[id] = tile[3 - id] * *scale + shift.w;
}
