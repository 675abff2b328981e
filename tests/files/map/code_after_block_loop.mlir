// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// Blocks cannot wait for each other.
// CHECK: error: {{.*}}use separate launches
module {
  func.func @f(%arg0: memref<2xi32>, %arg1: memref<2xi32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg2, %arg3, %arg4) in (%arg8 = %c2, %arg9 = %c1, %arg10 = %c1) threads(%arg5, %arg6, %arg7) in (%arg11 = %c1, %arg12 = %c1, %arg13 = %c1) {
      scf.forall (%arg14) in (2) {
        memref.store %c1_i32, %arg0[%arg14] : memref<2xi32>
      } {mapping = [#gpu.block<x>]}
      %0 = memref.load %arg0[%c1] : memref<2xi32>
      memref.store %0, %arg1[%arg2] : memref<2xi32>
      gpu.terminator
    }
    return
  }
}
