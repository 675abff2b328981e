// RUN: warpbound run %s --chip sm_90 --strict --args =0,32 | FileCheck %s

// A loop with no mapping needs no known block.
// CHECK: min 2, max 2
module {
  func.func @f(%arg0: memref<32xi32>, %arg1: index) {
    %c1 = arith.constant 1 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg2, %arg3, %arg4) in (%arg8 = %c1, %arg9 = %c1, %arg10 = %c1) threads(%arg5, %arg6, %arg7) in (%arg11 = %arg1, %arg12 = %c1, %arg13 = %c1) {
      scf.forall (%arg14) in (2) {
        %0 = memref.atomic_rmw addi %c1_i32, %arg0[%arg5] : (i32, memref<32xi32>) -> i32
      }
      gpu.terminator
    }
    return
  }
}
