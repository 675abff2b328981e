// RUN: warpbound-opt %s --wb-optimize-indices="chip=sm_90 grid-bounds=hardware" \
// RUN:   | warpbound compile --chip sm_90 --grid-bounds hardware | FileCheck %s

// CHECK: %nctaid.x
func.func @main(%arg0: memref<?xindex>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c4, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c1, %arg11 = %c1, %arg12 = %c1) {
    memref.store %arg7, %arg0[%arg1] : memref<?xindex>
    gpu.terminator
  }
  return
}
