// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --strict --args 3=1:2:3 | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Each thread grows a buffer by a size that has a bound, and shrinks it again.
// CHECK: argument 0: 3xi32 [11, 22, 33]
func.func @f(%m: memref<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ten = arith.constant 10 : i32
  scf.forall (%t) in (3) {
    %x = memref.load %m[%t] : memref<3xi32>
    %small = memref.alloc() : memref<1xi32>
    memref.store %x, %small[%c0] : memref<1xi32>
    %size = arith.addi %t, %c2 : index
    %large = memref.realloc %small(%size) : memref<1xi32> to memref<?xi32>
    %tenfold = arith.muli %x, %ten : i32
    memref.store %tenfold, %large[%c1] : memref<?xi32>
    %pair = memref.realloc %large : memref<?xi32> to memref<2xi32>
    %first = memref.load %pair[%c0] : memref<2xi32>
    %second = memref.load %pair[%c1] : memref<2xi32>
    %sum = arith.addi %first, %second : i32
    memref.store %sum, %m[%t] : memref<3xi32>
    memref.dealloc %pair : memref<2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
