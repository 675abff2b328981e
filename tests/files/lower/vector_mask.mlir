// RUN: warpbound run %s --chip sm_90 --strict --check | FileCheck %s

// Masked vectorization emits this.
// CHECK: check passed
module {
  func.func @f(%arg0: memref<8x4x4xf32>, %arg1: memref<8x4x4xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.forall (%arg2) in (8) {
      %cst = arith.constant 0.000000e+00 : f32
      %0 = vector.create_mask %arg2, %c1 : vector<4x4xi1>
      %1 = vector.mask %0 { vector.transfer_read %arg0[%arg2, %c0, %c0], %cst {in_bounds = [true, true]} : memref<8x4x4xf32>, vector<4x4xf32> } : vector<4x4xi1> -> vector<4x4xf32>
      vector.transfer_write %1, %arg1[%arg2, %c0, %c0] {in_bounds = [true, true]} : vector<4x4xf32>, memref<8x4x4xf32>
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
