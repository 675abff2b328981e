// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --args 6=3:-2:-1:2:1:7,6=4:5:-3:-2:-8:0,=0,=0,=0 | FileCheck %s
// RUN: done

// CHECK: argument 2: 6xi32 [81, -32, -1, 0, 1, 1]
// CHECK: argument 3: 6xf32 [81.0, -32.0, -1.0, 0.25, 1.0, 1.0]
// CHECK: argument 4: 6xf32 [81.0, -32.0, -1.0, 0.25, 1.0, 1.0]
func.func @f(%bases: memref<6xi32>, %exponents: memref<6xi32>, %whole: memref<6xi32>, %by32: memref<6xf32>, %by64: memref<6xf32>) {
  scf.forall (%i) in (6) {
    %b = memref.load %bases[%i] : memref<6xi32>
    %n = memref.load %exponents[%i] : memref<6xi32>
    %x = arith.sitofp %b : i32 to f32
    %wide = arith.extsi %n : i32 to i64
    %p = math.ipowi %b, %n : i32
    %q = math.fpowi %x, %n : f32, i32
    %r = math.fpowi %x, %wide : f32, i64
    memref.store %p, %whole[%i] : memref<6xi32>
    memref.store %q, %by32[%i] : memref<6xf32>
    memref.store %r, %by64[%i] : memref<6xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
