// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// CHECK: error: a vector of i1 is packed
func.func @main(%arg0: memref<8xi1>, %arg1: memref<8xi32>) {
  scf.forall (%arg2) in (1) {
    %false = arith.constant false
    %0 = vector.transfer_read %arg0[%arg2], %false {in_bounds = [true]} : memref<8xi1>, vector<8xi1>
    %1 = arith.extui %0 : vector<8xi1> to vector<8xi32>
    vector.transfer_write %1, %arg1[%arg2] {in_bounds = [true]} : vector<8xi32>, memref<8xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
