// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --args 6=2049:-2049:2050.5:70000:-1e-9:2048,=0,=0,=0,=0 | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// From 2048, halves are 2 apart. The largest is 65504, and the smallest 2^-24.
// CHECK: argument 1: 6xf16 [2048.0, -2050.0, 2050.0, 65504.0, -5.9604645e-8, 2048.0]
// CHECK: argument 2: 6xf16 [2050.0, -2048.0, 2052.0, inf, -0.0, 2048.0]
// CHECK: argument 3: 6xf16 [2048.0, -2048.0, 2050.0, 65504.0, -0.0, 2048.0]
// CHECK: argument 4: 6xf16 [2050.0, -2050.0, 2050.0, inf, -0.0, 2048.0]
func.func @f(%in: memref<6xf32>, %down: memref<6xf16>, %up: memref<6xf16>, %zero: memref<6xf16>, %away: memref<6xf16>) {
  scf.forall (%i) = (0) to (6) step (2) {
    %x = vector.load %in[%i] : memref<6xf32>, vector<2xf32>
    %a = arith.truncf %x downward : vector<2xf32> to vector<2xf16>
    %b = arith.truncf %x upward : vector<2xf32> to vector<2xf16>
    vector.store %a, %down[%i] : memref<6xf16>, vector<2xf16>
    vector.store %b, %up[%i] : memref<6xf16>, vector<2xf16>
  } {mapping = [#gpu.thread<x>]}
  scf.forall (%i) in (6) {
    %x = memref.load %in[%i] : memref<6xf32>
    %c = arith.truncf %x toward_zero : f32 to f16
    %d = arith.truncf %x to_nearest_away : f32 to f16
    memref.store %c, %zero[%i] : memref<6xf16>
    memref.store %d, %away[%i] : memref<6xf16>
  } {mapping = [#gpu.thread<x>]}
  return
}
