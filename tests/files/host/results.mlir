// A function may return any number of memrefs: of run-time shape, views, its arguments, globals, and the same one twice.
// RUN: warpbound run %s --chip sm_90 --check --entry several --args 2=1:2,3=10:20:30 | FileCheck %s
// RUN: warpbound run %s --chip gfx942 --check --entry several --args 0,3 | FileCheck %s --check-prefix=EMPTY
// RUN: warpbound run %s --chip sm_90 --entry on_device | FileCheck %s --check-prefix=DEVICE
// RUN: not warpbound run %s --chip sm_90 --entry freed 2>&1 | FileCheck %s --check-prefix=FREED

memref.global "private" constant @table : memref<2xi8> = dense<[4, 5]>

// CHECK:      result 0: 2x3xi32 [10, 20, 30, 20, 40, 60]
// CHECK-NEXT: result 1: i64 2
// CHECK-NEXT: result 2: 3x2xi32 [10, 20, 20, 40, 30, 60]
// CHECK-NEXT: result 3: 2x3xi32 [10, 20, 30, 20, 40, 60]
// CHECK-NEXT: result 4: 3xi32 [10, 20, 30]
// CHECK-NEXT: result 5: 2xi8 [4, 5]
// EMPTY:      result 0: 0x3xi32 []
// EMPTY:      result 2: 3x0xi32 []
!columns = memref<?x?xi32, strided<[1, ?]>>
func.func @several(%x: memref<?xi32>, %y: memref<?xi32>)
    -> (memref<?x?xi32>, index, !columns, memref<?x?xi32>, memref<?xi32>, memref<2xi8>) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %x, %c0 : memref<?xi32>
  %columns = memref.dim %y, %c0 : memref<?xi32>
  %z = memref.alloc(%rows, %columns) : memref<?x?xi32>
  scf.forall (%i) in (%rows) {
    scf.forall (%j) in (%columns) {
      %a = memref.load %x[%i] : memref<?xi32>
      %b = memref.load %y[%j] : memref<?xi32>
      %product = arith.muli %a, %b : i32
      memref.store %product, %z[%i, %j] : memref<?x?xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %turned = memref.transpose %z (i, j) -> (j, i) : memref<?x?xi32> to !columns
  %table = memref.get_global @table : memref<2xi8>
  return %z, %rows, %turned, %z, %y, %table
      : memref<?x?xi32>, index, !columns, memref<?x?xi32>, memref<?xi32>, memref<2xi8>
}

// DEVICE: result 0: 3xf64 [2.5, 2.5, 2.5]
func.func private @on_device() -> memref<3xf64> {
  %value = arith.constant 2.5 : f64
  %m = gpu.alloc () : memref<3xf64>
  gpu.memset %m, %value : memref<3xf64>, f64
  return %m : memref<3xf64>
}

// FREED: error: out-of-bounds result 0 of 12 bytes in a buffer whose life has ended
func.func @freed() -> memref<3xi32> {
  %m = memref.alloc() : memref<3xi32>
  memref.dealloc %m : memref<3xi32>
  return %m : memref<3xi32>
}
