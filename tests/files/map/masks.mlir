// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --args =0,=0 | FileCheck %s; done

// Each iteration records the unit that ran it.
// CHECK: [1, 4, 5]
// CHECK: [1, 3]
func.func @f(%threads: memref<3xindex>, %warps: memref<2xindex>) {
  scf.forall (%b) in (1) {
    scf.forall (%i) in (3) {
      %id = gpu.thread_id x
      memref.store %id, %threads[%i] : memref<3xindex>
    } {mapping = [#gpu.thread<linear_dim_0>, #gpu.mask<0x32>]}
    scf.forall (%i) in (2) {
      %id = gpu.subgroup_id : index
      memref.store %id, %warps[%i] : memref<2xindex>
    } {mapping = [#gpu.warp<linear_dim_0>, #gpu.mask<0xA>]}
  } {mapping = [#gpu.block<x>]}
  return
}
