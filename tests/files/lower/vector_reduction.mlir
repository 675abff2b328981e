// RUN: warpbound run %s --chip sm_90 --strict --check | FileCheck %s

// Vectorized reductions emit this.
// CHECK: check passed
module {
  func.func @f(%arg0: memref<8x4x4xf32>, %arg1: memref<8x4x4xf32>) {
    %c0 = arith.constant 0 : index
    scf.forall (%arg2) in (8) {
      %cst = arith.constant 0.000000e+00 : f32
      %0 = vector.transfer_read %arg0[%arg2, %c0, %c0], %cst {in_bounds = [true, true]} : memref<8x4x4xf32>, vector<4x4xf32>
      %cst_0 = arith.constant dense<0.000000e+00> : vector<4xf32>
      %1 = vector.multi_reduction <add>, %0, %cst_0 [1] : vector<4x4xf32> to vector<4xf32>
      %2 = vector.broadcast %1 : vector<4xf32> to vector<4x4xf32>
      vector.transfer_write %2, %arg1[%arg2, %c0, %c0] {in_bounds = [true, true]} : vector<4x4xf32>, memref<8x4x4xf32>
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
