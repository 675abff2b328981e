// Complex numbers go in and out, as scalars, in memrefs and in .npy files.
// RUN: warpbound run %s --chip sm_90 --check --args 2=1+2j:-1e-1j,2j,1.5-1j --save 0=z.npy | FileCheck %s
// RUN: warpbound run %s --chip gfx942 --args z.npy,-1,0 | FileCheck %s --check-prefix=AGAIN
// RUN: grep -a "'<c16'" z.npy
// CHECK: argument 0: 2xcomplex<f64> [-4.0+2.0j, 0.2+0.0j]
// CHECK: result 0: complex<f32> 1.5-1.0j
// CHECK: result 1: complex<f64> 0.0+2.0j
// AGAIN: argument 0: 2xcomplex<f64> [4.0-2.0j, -0.2+0.0j]
func.func @scale(%m: memref<2xcomplex<f64>>, %factor: complex<f64>, %other: complex<f32>)
    -> (complex<f32>, complex<f64>) {
  scf.forall (%t) in (2) {
    %z = memref.load %m[%t] : memref<2xcomplex<f64>>
    %w = complex.mul %z, %factor : complex<f64>
    memref.store %w, %m[%t] : memref<2xcomplex<f64>>
  } {mapping = [#gpu.thread<x>]}
  return %other, %factor : complex<f32>, complex<f64>
}
