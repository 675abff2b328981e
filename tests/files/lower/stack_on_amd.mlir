// RUN: warpbound compile %s --chip gfx942 -o code
// RUN: warpbound run %s --chip gfx942 --args 8x8=0 | FileCheck %s

// Stock reads a run-time dimension through the stack.
// CHECK: min 0, max 8
func.func @f(%m: memref<?x?xindex>) {
  scf.forall (%b) in (2) {
    scf.forall (%t) in (8) {
      %d = memref.dim %m, %b : memref<?x?xindex>
      memref.store %d, %m[%t,%t] : memref<?x?xindex>
    } {mapping = [#gpu.thread<x>]} } {mapping = [#gpu.block<x>]}
  return
}
