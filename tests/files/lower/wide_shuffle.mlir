// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s
// RUN: warpbound compile %s --chip gfx942 > /dev/null

// It is fine on wave64.
// CHECK: error: gpu.shuffle spans 64 lanes, but a warp has 32
module {
  func.func @f(%arg0: memref<64xi32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c64, %arg11 = %c1, %arg12 = %c1) {
      %0 = arith.index_cast %arg4 : index to i32
      %c64_i32 = arith.constant 64 : i32
      %c32_i32 = arith.constant 32 : i32
      %shuffleResult, %valid = gpu.shuffle  xor %0, %c32_i32, %c64_i32 : i32
      memref.store %shuffleResult, %arg0[%arg4] : memref<64xi32>
      gpu.terminator
    }
    return
  }
}
