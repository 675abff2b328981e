// An argument is laid out as its type says. `flat` reads the storage of one as it lies.
// RUN: run() { warpbound run %s --chip gfx942 --check "$@" 2>&1; }
// RUN: run --entry add --args 2x3=1:2:3:4:5:6,=10:20:30:40:50:60,=100:200:300:100:200:300,2x3=0 | FileCheck %s
// CHECK: argument 0: 2x3xi32 [1, 2, 3, 4, 5, 6]
// CHECK: argument 3: 2x3xi32 [111, 222, 333, 144, 255, 366]
// RUN: run --entry add --args 2x3,_,_,2x3 | grep "check passed"
// RUN: (! run --entry add --args 2x3,_,=1:2:3:4:5:6,2x3) | grep "argument 2 .* one place to elements that differ"
// RUN: run --entry flat --args =1:2:3:4:5:6,=0 | grep -F "argument 1: 6xi32 [1, 4, 2, 5, 3, 6]"
!columns = memref<?x?xi32, strided<[1, ?], offset: ?>>
!reversed = memref<2x3xi32, strided<[-8, -2], offset: 3>>
!repeated = memref<2x3xi32, strided<[0, 1]>>
!padded = memref<?x3xi32, strided<[16, 1], offset: 5>>

func.func @add(%a: !columns, %b: !reversed, %c: !repeated, %out: !padded) {
  scf.forall (%i, %j) in (2, 3) {
    %x = memref.load %a[%i, %j] : !columns
    %y = memref.load %b[%i, %j] : !reversed
    %z = memref.load %c[%i, %j] : !repeated
    %part = arith.addi %x, %y : i32
    %sum = arith.addi %part, %z : i32
    memref.store %sum, %out[%i, %j] : !padded
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  return
}

func.func @flat(%a: memref<2x3xi32, strided<[1, 2], offset: 7>>, %out: memref<6xi32>) {
  %storage = memref.reinterpret_cast %a to offset: [7], sizes: [6], strides: [1]
      : memref<2x3xi32, strided<[1, 2], offset: 7>> to memref<6xi32, strided<[1], offset: 7>>
  scf.forall (%i) in (6) {
    %x = memref.load %storage[%i] : memref<6xi32, strided<[1], offset: 7>>
    memref.store %x, %out[%i] : memref<6xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
