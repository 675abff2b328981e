// RUN: warpbound run %s --chip sm_90 --check

func.func @f(%m: memref<8xi32>, %o: memref<8xi32>) {
  %b, %off, %sz, %st = memref.extract_strided_metadata %m : memref<8xi32> -> memref<i32>, index, index, index
  %r = memref.reinterpret_cast %b to offset: [%off], sizes: [%sz], strides: [%st] : memref<i32> to memref<?xi32, strided<[?], offset: ?>>
  scf.forall (%i) in (8) {
   %v = memref.load %r[%i] : memref<?xi32, strided<[?], offset: ?>>
   memref.store %v, %o[%i] : memref<8xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
