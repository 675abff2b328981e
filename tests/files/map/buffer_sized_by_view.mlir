// RUN: warpbound run %s --chip gfx942 --check --strict | FileCheck %s

// CHECK: block 32x1x1
func.func @f(%a: memref<100xi32>) {
  %c0 = arith.constant 0 : index
  scf.forall (%i) = (0) to (100) step (32) {
    %n = affine.min affine_map<(i) -> (32, 100 - i)>(%i)
    %s = memref.subview %a[%i] [%n] [1] : memref<100xi32> to memref<?xi32, strided<[1], offset: ?>>
    %d = memref.dim %s, %c0 : memref<?xi32, strided<[1], offset: ?>>
    %t = memref.alloc(%d) : memref<?xi32>
    memref.copy %s, %t : memref<?xi32, strided<[1], offset: ?>> to memref<?xi32>
    scf.forall (%j) in (%d) {
      %v = memref.load %t[%j] : memref<?xi32>
      %w = arith.addi %v, %v : i32
      memref.store %w, %s[%j] : memref<?xi32, strided<[1], offset: ?>>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
