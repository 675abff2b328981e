// RUN: warpbound-opt %s --wb-optimize-indices=chip=sm_90 | not warpbound compile --chip gfx942 2>&1 | FileCheck %s

// CHECK: error: this code relies on warp size 32
func.func @main(%arg0: memref<64xindex>) {
  scf.forall (%arg1) in (64) {
    %0 = gpu.subgroup_size : index
    memref.store %0, %arg0[%arg1] : memref<64xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}
