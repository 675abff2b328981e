// Stock's folding takes every result from the inner bound, and then crashes on it.
// RUN: warpbound run %s --chip sm_90 --check --args =7 | FileCheck %s
// RUN: warpbound run %s --chip sm_90 --check --args =7 --no-offload | FileCheck %s

// CHECK: min 7, max 7
func.func @never(%m: memref<9xindex>) {
  %view = memref.subview %m[1] [8] [1] : memref<9xindex> to memref<8xindex, strided<[1], offset: 1>>
  affine.for %i = 0 to 0 {
    affine.for %j = max affine_map<(i) -> (0, i)>(%i) to 8 {
      affine.store %j, %view[%i] : memref<8xindex, strided<[1], offset: 1>>
    }
  }
  return
}
