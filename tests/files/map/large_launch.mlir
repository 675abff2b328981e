// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --args =0 | FileCheck %s; done

// Code outside the loops stays on every thread.
// CHECK: [64, 100, 1, 0]
func.func @f(%o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    memref.atomic_rmw addi %one, %o[%c0] : (i32, memref<4xi32>) -> i32
    scf.forall (%t) in (100) {
      memref.atomic_rmw addi %one, %o[%c1] : (i32, memref<4xi32>) -> i32
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%w) in (1) {
      memref.atomic_rmw addi %one, %o[%c2] : (i32, memref<4xi32>) -> i32
    } {mapping = [#gpu.warp<linear_dim_0>]}
    gpu.terminator
  }
  return
}
