// Stock's folding takes every result from the inner bound, and then crashes on it.
// RUN: warpbound run %s --chip sm_90 --check --args =7,=0 | FileCheck %s

// CHECK: min 7, max 7
// CHECK: argument 1: 2xi32 [1, 1]
func.func @never(%m: memref<9xindex>, %other: memref<2xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%t) in (1) {
    linalg.fill ins(%one : i32) outs(%other : memref<2xi32>)
    affine.for %i = 0 to 0 {
      affine.for %j = max affine_map<(i) -> (0, i)>(%i) to 8 {
        affine.store %j, %m[%i] : memref<9xindex>
      }
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
