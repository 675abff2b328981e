// RUN: warpbound run %s --chip gfx942 --args 70=$(seq -s: 70) | FileCheck %s

// CHECK: min 70, max 70
func.func @main(%arg0: memref<70xi32>) {
  %c1 = arith.constant 1 : index
  %c70 = arith.constant 70 : index
  gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c70, %arg11 = %c1, %arg12 = %c1) {
    %0 = memref.load %arg0[%arg4] : memref<70xi32>
    %c1_i32 = arith.constant 1 : i32
    %1 = gpu.all_reduce  %0 uniform {
    ^bb0(%arg13: i32, %arg14: i32):
      %2 = arith.cmpi slt, %arg13, %arg14 : i32
      cf.cond_br %2, ^bb1, ^bb2
    ^bb1:  // pred: ^bb0
      gpu.yield %arg14 : i32
    ^bb2:  // pred: ^bb0
      gpu.yield %arg13 : i32
    } : (i32) -> i32
    memref.store %1, %arg0[%arg4] : memref<70xi32>
    gpu.terminator
  }
  return
}
