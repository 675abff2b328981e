// Reassociation lets LLVM cancel the large term. The result is the optimized one, with a warning.
// RUN: warpbound run %s --chip sm_90 --args =3,1e20 2> warnings | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNED < warnings
// RUN: not warpbound run %s --chip sm_90 --args =3,1e20 --check
// CHECK: argument 0: 2xf32 [3.0, 3.0]
// WARNED: warning: element [0] of argument 0 is 3.0, but the code before LLVM's optimizer gives 0.0; the fast-math
func.func @f(%m: memref<2xf32>, %large: f32) {
  scf.forall (%t) in (2) {
    %x = memref.load %m[%t] : memref<2xf32>
    %sum = arith.addf %x, %large fastmath<fast> : f32
    %rest = arith.subf %sum, %large fastmath<fast> : f32
    memref.store %rest, %m[%t] : memref<2xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
