// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// Code for a whole warp cannot say which thread's copy it reads.
// CHECK: error: each thread has its own copy
module {
  func.func @f(%arg0: memref<4xi32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c64, %arg11 = %c1, %arg12 = %c1) {
      %alloca = memref.alloca() : memref<i32>
      memref.store %c1_i32, %alloca[] : memref<i32>
      scf.forall (%arg13) in (2) {
        %0 = memref.load %alloca[] : memref<i32>
        %1 = memref.atomic_rmw addi %0, %arg0[%arg13] : (i32, memref<4xi32>) -> i32
      } {mapping = [#gpu.warp<x>]}
      gpu.terminator
    }
    return
  }
}
