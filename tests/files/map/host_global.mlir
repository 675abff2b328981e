// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check | FileCheck %s; done

// The kernel writes the host's variable, not a copy.
// CHECK: result 0: {{.*}}[0, 1, 2, 3]
memref.global "private" @g : memref<4xindex> = dense<7>
func.func @f() -> memref<4xindex> {
  scf.forall (%i) in (4) {
    %g = memref.get_global @g : memref<4xindex>
    memref.store %i, %g[%i] : memref<4xindex>
  } {mapping = [#gpu.thread<x>]}
  %g = memref.get_global @g : memref<4xindex>
  return %g : memref<4xindex>
}
