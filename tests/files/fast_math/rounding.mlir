// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --entry round_trips --args=3=2049,=0 | FileCheck %s --check-prefix=KEPT
// RUN:   warpbound run %s --chip $chip --entry round_trips --args=3=2049,=0 --fast-math --check | FileCheck %s
// RUN: done
// RUN: warpbound compile %s --chip sm_90 --fast-math | FileCheck %s --check-prefix=FAST
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=EXACT --implicit-check-not=fma.rn

// The tolerance follows the narrowest float, but one that is given holds.
// RUN: not warpbound run %s --chip sm_90 --entry round_trips --args=3=2049,=0 --fast-math --check --tolerance 1e-5

// Only the first rounding goes. The second is stored too, and the third is to a type that quantizes.
// KEPT: argument 0: 3xf32 [2048.0, 2048.0, 2048.0]
// CHECK: argument 0: 3xf32 [2049.0, 2048.0, 2048.0]
func.func @round_trips(%m: memref<3xf32>, %h: memref<1xf16>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.forall (%i) in (1) {
    %x = memref.load %m[%i] : memref<3xf32>
    %half = arith.truncf %x : f32 to f16
    %0 = arith.extf %half : f16 to f32
    memref.store %0, %m[%i] : memref<3xf32>
    %seen = arith.truncf %x : f32 to f16
    memref.store %seen, %h[%i] : memref<1xf16>
    %1 = arith.extf %seen : f16 to f32
    memref.store %1, %m[%c1] : memref<3xf32>
    %small = arith.truncf %x : f32 to f8E5M2
    %2 = arith.extf %small : f8E5M2 to f32
    memref.store %2, %m[%c2] : memref<3xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// FAST-LABEL: .entry products
// FAST: fma.rn.f32
// FAST: mul{{.*}}f32 {{.*}} 0f3EAAAAAB
// FAST-NOT: fma.rn
// EXACT-LABEL: .entry products
// EXACT: mul.rn.f32
// EXACT: add.rn.f32
func.func @products(%m: memref<8xf32>, %a: f32, %b: f32) {
  scf.forall (%i) in (8) {
    %x = memref.load %m[%i] : memref<8xf32>
    %once = arith.mulf %x, %a : f32
    %sum = arith.addf %once, %b : f32
    %three = arith.constant 3.0 : f32
    %third = arith.divf %sum, %three : f32
    %twice = arith.mulf %third, %a : f32
    %most = arith.maximumf %twice, %b : f32
    %below = arith.subf %twice, %most : f32
    memref.store %below, %m[%i] : memref<8xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
