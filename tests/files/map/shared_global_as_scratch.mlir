// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check --args 4=1:2:3:4 | FileCheck %s; done

// Each launch overwrites the global before it reads it, so nothing passes between them.
// CHECK: 4xi32 [4, 3, 2, 1]
memref.global "private" @s : memref<4xi32, 3> = uninitialized
func.func @f(%m: memref<4xi32>) {
  affine.for %turn = 0 to 3 {
    scf.forall (%b) in (1) {
      %s = memref.get_global @s : memref<4xi32, 3>
      scf.forall (%t) in (4) {
        %v = memref.load %m[%t] : memref<4xi32>
        memref.store %v, %s[%t] : memref<4xi32, 3>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%t) in (4) {
        %other = affine.apply affine_map<(d0) -> (3 - d0)>(%t)
        %v = memref.load %s[%other] : memref<4xi32, 3>
        memref.store %v, %m[%t] : memref<4xi32>
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
  }
  return
}
