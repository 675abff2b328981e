// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check --args =0 | FileCheck %s; done

// A buffer of one turn may be passed forwards, within that turn and out of the last.
// CHECK: 4xi64 [0, 1, 2, 3]
func.func private @last(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^turn(%c0 : index)
^turn(%i: index):
  %cell = memref.alloca() : memref<i64>
  cf.br ^fill(%cell : memref<i64>)
^fill(%same: memref<i64>):
  %v = arith.index_cast %i : index to i64
  memref.store %v, %same[] : memref<i64>
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^turn(%next : index), ^done(%same : memref<i64>)
^done(%kept: memref<i64>):
  %r = memref.load %kept[] : memref<i64>
  return %r : i64
}
func.func @f(%out: memref<4xi64>) {
  scf.forall (%t) in (4) {
    %r = func.call @last(%t) : (index) -> i64
    memref.store %r, %out[%t] : memref<4xi64>
  } {mapping = [#gpu.thread<x>]}
  return
}
