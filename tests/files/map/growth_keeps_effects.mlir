// RUN: for entry in by_id by_size beside_barrier; do
// RUN:   warpbound run %s --chip sm_90 --entry $entry --args =0,=0 2>&1 | FileCheck %s
// RUN:   not warpbound run %s --chip sm_90 --entry $entry --block 4 2>&1 | FileCheck %s --check-prefix=GIVEN
// RUN: done

// More threads would change the count, so the launch keeps its one, which runs all iterations.
// CHECK: warning: this launch keeps its one thread
// CHECK: argument 0: 4xi64 [1, 0, 0, 0]
// CHECK: argument 1: 4xi64 [0, 1, 2, 3]
// GIVEN: error: resizing the block
func.func @by_id(%count: memref<4xi64>, %out: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %lane = gpu.lane_id
    memref.atomic_rmw addi %one, %count[%lane] : (i64, memref<4xi64>) -> i64
    scf.forall (%t) in (4) {
      memref.store %t, %out[%t] : memref<4xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  return
}

func.func @by_size(%count: memref<4xi64>, %out: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %threads = arith.index_cast %sx : index to i64
    memref.store %threads, %count[%bx] : memref<4xi64>
    scf.forall (%t) in (4) {
      memref.store %t, %out[%t] : memref<4xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  return
}

func.func @beside_barrier(%count: memref<4xi64>, %out: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.execute_region {
      memref.atomic_rmw addi %one, %count[%bx] : (i64, memref<4xi64>) -> i64
      gpu.barrier
      scf.yield
    }
    scf.forall (%t) in (4) {
      memref.store %t, %out[%t] : memref<4xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  return
}
