// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check --grid 2 | FileCheck %s; done

// A block that strides uses the same scratch memory again.
// CHECK: check passed
memref.global "private" @s : memref<64xi32, #gpu.address_space<workgroup>> = uninitialized
func.func @f(%o: memref<5x64xi32>) {
  scf.forall (%b) in (5) {
    %s = memref.get_global @s : memref<64xi32, #gpu.address_space<workgroup>>
    scf.forall (%t) in (64) {
      %v = memref.load %o[%b, %t] : memref<5x64xi32>
      memref.store %v, %s[%t] : memref<64xi32, #gpu.address_space<workgroup>>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (64) {
      %r = affine.apply affine_map<(d0) -> (63 - d0)>(%t)
      %v = memref.load %s[%r] : memref<64xi32, #gpu.address_space<workgroup>>
      memref.store %v, %o[%b, %t] : memref<5x64xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
