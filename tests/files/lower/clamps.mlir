// A comparison and a choice become one instruction only where that keeps NaNs and the signs of zeros.
// RUN: for chip in sm_90 sm_70 gfx942 gfx950; do
// RUN:   warpbound run %s --chip $chip --args 5=-1:-0.0:0:2:nan,=7,=7,=7 | FileCheck %s
// RUN: done
// CHECK: argument 1: 5xf32 [0.0, 0.0, 0.0, 2.0, NaN]
// CHECK: argument 2: 5xf32 [-1.0, -0.0, 0.0, 1.0, NaN]
// CHECK: argument 3: 5xf32 [-1.0, 0.0, 0.0, 0.0, NaN]

// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=PTX
// PTX: max.NaN.f32
// PTX: min.NaN.f32
// PTX: selp
func.func @f(%m: memref<5xf32>, %relu: memref<5xf32>, %capped: memref<5xf32>, %negative: memref<5xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  scf.forall (%i) in (5) {
    %x = memref.load %m[%i] : memref<5xf32>
    %is_positive = arith.cmpf ugt, %x, %zero : f32
    %0 = arith.select %is_positive, %x, %zero : f32
    memref.store %0, %relu[%i] : memref<5xf32>
    %is_small = arith.cmpf ult, %x, %one : f32
    %1 = arith.select %is_small, %x, %one : f32
    memref.store %1, %capped[%i] : memref<5xf32>
    %is_negative = arith.cmpf ult, %x, %zero : f32
    %2 = arith.select %is_negative, %x, %zero : f32
    memref.store %2, %negative[%i] : memref<5xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
