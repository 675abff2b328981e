// LLVM must not copy a matrix instruction into both arms of a branch on which the lanes differ.
// RUN: warpbound compile %s --chip sm_80 | grep -c wmma.store | grep -x 1
// RUN: warpbound run %s --chip sm_80 --block 32 | FileCheck %s
// CHECK: argument 0: 16x16xf32 [{{.*}}] min 1.0, max 1.0

gpu.module @kernels {
  gpu.func @fill(%tile: memref<16x16xf32>, %before: memref<32xf32>, %after: memref<32xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %one = arith.constant 1.0 : f32
    %lane = gpu.thread_id x
    %is_low = arith.cmpi ult, %lane, %c16 : index
    %ones = gpu.subgroup_mma_constant_matrix %one : !gpu.mma_matrix<16x16xf32, "COp">
    scf.if %is_low {
      memref.store %one, %before[%lane] : memref<32xf32>
    }
    gpu.subgroup_mma_store_matrix %ones, %tile[%c0, %c0] {leadDimension = 16 : index}
      : !gpu.mma_matrix<16x16xf32, "COp">, memref<16x16xf32>
    scf.if %is_low {
      memref.store %one, %after[%lane] : memref<32xf32>
    }
    gpu.return
  }
}
