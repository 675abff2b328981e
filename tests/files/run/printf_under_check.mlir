// A fault that the sequential meaning finds first still comes with what the kernel prints.
// RUN: not warpbound run %s --chip sm_90 --check --args =0,5 2>&1 | FileCheck %s
// CHECK: writing 5
// CHECK: error: out-of-bounds write
func.func @f(%m: memref<2xindex>, %at: index) {
  scf.forall (%t) in (1) {
    gpu.printf "writing %ld\n", %at : index
    memref.store %t, %m[%at] : memref<2xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}
