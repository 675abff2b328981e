// A memref.reinterpret_cast may reach any part of its allocation, so what holds for its source is not enough.
// RUN: warpbound run %s --chip sm_90 --check --args 4=1:2:3:4 | FileCheck %s

// CHECK: argument 0: 4xi32 [1, 2, 9, 16]
// CHECK: result 0: i32 16
!rest = memref<2xi32, strided<[1], offset: 2>>
func.func @main(%m: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = memref.subview %m[0] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1]>>
  scf.for %turn = %c0 to %c1 step %c1 {
    scf.forall (%i) in (2) {
      %rest = memref.reinterpret_cast %start to offset: [2], sizes: [2], strides: [1] : memref<2xi32, strided<[1]>> to !rest
      %x = memref.load %rest[%i] : !rest
      %square = arith.muli %x, %x : i32
      memref.store %square, %rest[%i] : !rest
    } {mapping = [#gpu.thread<x>]}
  }
  %zero = arith.constant 0 : i32
  %last = scf.for %turn = %c0 to %c1 step %c1 iter_args(%old = %zero) -> i32 {
    %rest = memref.reinterpret_cast %start to offset: [2], sizes: [2], strides: [1] : memref<2xi32, strided<[1]>> to !rest
    %x = memref.load %rest[%c1] : !rest
    scf.yield %x : i32
  }
  return %last : i32
}
