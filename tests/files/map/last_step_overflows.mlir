// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --args =0,9223372036854775807,4 --max-steps 100000 | FileCheck %s
// RUN: done

// A loop ends at its bound although the next counter would pass 2^63 - 1: when it is spread, when a
// thread runs it in sequence, and on the host. Each has the counters 2^63 - 7 and 2^63 - 3.
// CHECK: 4xi64 [10, 10, 10, 10]
func.func private @add(%sums: memref<4xi64>, %cell: index, %counter: index) {
  %largest = arith.constant 9223372036854775807 : index
  %below = arith.subi %largest, %counter : index
  %distance = arith.index_cast %below : index to i64
  %one = arith.constant 1 : i64
  %v = arith.addi %distance, %one : i64
  memref.atomic_rmw addi %v, %sums[%cell] : (i64, memref<4xi64>) -> i64
  return
}
func.func @f(%sums: memref<4xi64>, %upper: index, %step: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  scf.forall (%t) in (1) {
    scf.forall (%i) = (9223372036854775801) to (9223372036854775807) step (4) {
      func.call @add(%sums, %t, %i) : (memref<4xi64>, index, index) -> ()
    }
    scf.forall (%i) = (9223372036854775801) to (%upper) step (%step) {
      func.call @add(%sums, %c1, %i) : (memref<4xi64>, index, index) -> ()
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.thread<x>]}
  scf.forall (%i) = (9223372036854775801) to (%upper) step (%step) {
    func.call @add(%sums, %c2, %i) : (memref<4xi64>, index, index) -> ()
  } {mapping = [#gpu.thread<x>]}
  scf.forall (%i) = (9223372036854775801) to (%upper) step (4) {
    func.call @add(%sums, %c3, %i) : (memref<4xi64>, index, index) -> ()
  }
  return
}
