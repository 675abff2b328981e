// An op's own `afn` flag does for that op what the option does for all.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --args=4=-100:-inf:0:1e-40,=7,=7 | FileCheck %s
// RUN: done

// The approximation flushes the denormal, and the simulator shows that.
// CHECK: argument 1: 4xf32 [0.0, 0.0, 1.0, 1.0]
// CHECK: argument 2: 4xf32 [3.8e-44, 0.0, 1.0, 1.0]
func.func @f(%m: memref<4xf32>, %loose: memref<4xf32>, %exact: memref<4xf32>) {
  scf.forall (%i) in (4) {
    %x = memref.load %m[%i] : memref<4xf32>
    %0 = math.exp %x fastmath<afn> : f32
    memref.store %0, %loose[%i] : memref<4xf32>
    %1 = math.exp %x : f32
    memref.store %1, %exact[%i] : memref<4xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
