// RUN: warpbound compile %s --chip sm_90 | FileCheck %s
// RUN: sed "/^func/,\$s/64xf32/64000xf32/" %s | not warpbound compile --chip sm_90 2>&1 | grep -c "256000 bytes"

// The buffer is shared although its type names no space.
// CHECK: st.shared
func.func @main(%arg0: memref<4xf32>, %arg1: index, %arg2: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%arg3, %arg4, %arg5) in (%arg9 = %c1, %arg10 = %c1, %arg11 = %c1) threads(%arg6, %arg7, %arg8) in (%arg12 = %c1, %arg13 = %c1, %arg14 = %c1) workgroup(%arg15 : memref<64xf32>) {
    %0 = memref.load %arg0[%arg6] : memref<4xf32>
    memref.store %0, %arg15[%arg1] : memref<64xf32>
    %1 = memref.load %arg15[%arg2] : memref<64xf32>
    memref.store %1, %arg0[%c1] : memref<4xf32>
    gpu.terminator
  }
  return
}
