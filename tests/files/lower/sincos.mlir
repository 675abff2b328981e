// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check
// RUN: done
// RUN: warpbound compile %s --chip gfx942 --emit mlir | FileCheck %s

// CHECK: llvm.call @__ocml_sin_f32
// CHECK: llvm.call @__ocml_cos_f64
func.func @f(%a: memref<32xf32>, %b: memref<32xf32>, %d: memref<32xf64>) {
  scf.forall (%t) in (32) {
    %x = memref.load %a[%t] : memref<32xf32>
    %s, %c = math.sincos %x : f32
    memref.store %s, %a[%t] : memref<32xf32>
    memref.store %c, %b[%t] : memref<32xf32>
    %y = memref.load %d[%t] : memref<32xf64>
    %s2, %c2 = math.sincos %y : f64
    %z = arith.subf %s2, %c2 : f64
    memref.store %z, %d[%t] : memref<32xf64>
  } {mapping = [#gpu.thread<x>]}
  return
}
