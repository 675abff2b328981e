// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// Each thread's copy would get only its own iterations.
// CHECK: error: each thread has its own copy
module {
  func.func @f(%arg0: memref<64xi32>) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c64, %arg11 = %c1, %arg12 = %c1) {
      %alloca = memref.alloca() : memref<64xi32>
      scf.forall (%arg13) in (64) {
        %0 = arith.index_cast %arg13 : index to i32
        memref.store %0, %alloca[%arg13] : memref<64xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%arg13) in (64) {
        %0 = arith.xori %arg13, %c32 : index
        %1 = memref.load %alloca[%0] : memref<64xi32>
        memref.store %1, %arg0[%arg13] : memref<64xi32>
      } {mapping = [#gpu.thread<x>]}
      gpu.terminator
    }
    return
  }
}
