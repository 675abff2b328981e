// A program may show its results only by printing them, so --check compares what host code prints.
// RUN: warpbound run %s --chip sm_90 --check | FileCheck %s
// RUN: not warpbound run %s --chip sm_90 --fast --check --every-thread 2>&1 | FileCheck %s --check-prefix=DIFFERS

// CHECK: [1]
// CHECK: check passed
// DIFFERS: error: line 2 of the printed text has 4, but the sequential meaning gives 1
func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %count = memref.alloc() : memref<1xi32>
  %ids = memref.alloc() : memref<4xindex>
  memref.store %zero, %count[%c0] : memref<1xi32>
  scf.forall (%block) in (1) {
    %old = memref.atomic_rmw addi %one, %count[%c0] : (i32, memref<1xi32>) -> i32
    scf.forall (%i) in (4) {
      memref.store %i, %ids[%i] : memref<4xindex>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %any = memref.cast %count : memref<1xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}
