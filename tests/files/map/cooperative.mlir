// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --args =0 | FileCheck %s; done

// What depends on a thread id runs on all 64 threads, as does a region with a barrier; the rest runs once.
// CHECK: [1, 63, 1, 128]
func.func @f(%o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  scf.forall (%b) in (1) {
    %id = gpu.thread_id x
    %slot = arith.minui %id, %c1 : index
    memref.atomic_rmw addi %one, %o[%slot] : (i32, memref<4xi32>) -> i32
    scf.for %turn = %c0 to %c2 step %c1 {
      gpu.barrier
      %last = arith.addi %c1, %c2 : index
      memref.atomic_rmw addi %one, %o[%last] : (i32, memref<4xi32>) -> i32
    }
    memref.atomic_rmw addi %one, %o[%c2] : (i32, memref<4xi32>) -> i32
    scf.forall (%t) in (64) {
      gpu.barrier
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
