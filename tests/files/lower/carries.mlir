// RUN: warpbound run %s --chip gfx942 --check --strict --args =0,=0,=0 | FileCheck %s

// CHECK: argument 0: 3xi64 [-2, -1, 0]
// CHECK: argument 1: 3xi1 [0, 0, 1]
// CHECK: argument 2: 3xi64 [0, -1, 0]
func.func @f(%sums: memref<3xindex>, %carries: memref<3xi1>, %highs: memref<3xindex>) {
  %large = arith.constant -2 : index
  scf.forall (%i) in (3) {
    %sum, %carry = arith.addui_extended %i, %large : index, i1
    memref.store %sum, %sums[%i] : memref<3xindex>
    memref.store %carry, %carries[%i] : memref<3xi1>
    %low, %signed = arith.mulsi_extended %i, %large : index
    %same, %unsigned = arith.mului_extended %i, %large : index
    %both = arith.addi %signed, %unsigned : index
    memref.store %both, %highs[%i] : memref<3xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}
