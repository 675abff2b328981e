// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --args =0 | FileCheck %s; done

// Ids and sizes are those of the launch after it has grown.
// CHECK: [256, 257, 258, 259]
func.func @f(%o: memref<4xi32>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.forall (%b) in (4) {
      %count = arith.addi %bx, %sx : index
      scf.forall (%t) in (%count) {
        memref.atomic_rmw addi %one, %o[%b] : (i32, memref<4xi32>) -> i32
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    gpu.terminator
  }
  return
}
