// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// Only one block would reach the loop.
// CHECK: error: {{.*}}differ among blocks
module {
  func.func @f(%arg0: memref<4xi32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c1, %arg11 = %c1, %arg12 = %c1) {
      %0 = arith.cmpi eq, %arg1, %c0 : index
      scf.if %0 {
        scf.forall (%arg13) in (4) {
          memref.store %c1_i32, %arg0[%arg13] : memref<4xi32>
        } {mapping = [#gpu.block<x>]}
      }
      gpu.terminator
    }
    return
  }
}
