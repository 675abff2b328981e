// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// NVPTX would call a run-time library for this conversion, which is a fatal error in LLVM.
// CHECK: back_end_gives_up.mlir:[[#@LINE+4]]:10: error: this op cannot be compiled for sm_90
func.func @f(%in: memref<4xi128>, %out: memref<4xf32>) {
  scf.forall (%i) in (4) {
    %n = memref.load %in[%i] : memref<4xi128>
    %x = llvm.sitofp %n : i128 to f32
    memref.store %x, %out[%i] : memref<4xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
