// Arithmetic of a vendor's dialect is no collective: the region around it runs once, and it may stand in a
// loop that leaves threads idle.
// RUN: warpbound-opt %s --wb-map-forall="chip=sm_90 block-dims=64,1,1" | FileCheck %s

// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %thread_id_x
// CHECK: scf.if %[[FIRST]]
// CHECK: nvgpu.rcp
// CHECK: memref.atomic_rmw
// CHECK: scf.if
// CHECK: nvgpu.rcp
func.func @f(%total: memref<f32>, %rows: memref<20xvector<2xf32>>, %go: i1, %pair: vector<2xf32>) {
  scf.forall (%block) in (1) {
    scf.if %go {
      %inverse = nvgpu.rcp %pair {rounding = approx, ftz} : vector<2xf32>
      %first = vector.extract %inverse[0] : f32 from vector<2xf32>
      %old = memref.atomic_rmw addf %first, %total[] : (f32, memref<f32>) -> f32
    }
    scf.forall (%row) in (20) {
      %inverse = nvgpu.rcp %pair {rounding = approx, ftz} : vector<2xf32>
      memref.store %inverse, %rows[%row] : memref<20xvector<2xf32>>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
