// RUN: warpbound run %s --chip sm_90 --check 2>&1 | FileCheck %s

// CHECK: warning: the block loops of this launch run in one block
func.func @f(%out: memref<4xi32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx,%by,%bz) in (%gx=%c1,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%c1,%sy=%c1,%sz=%c1) {
    %tmp = memref.alloca() : memref<4xi32>
    scf.forall (%i) in (4) {
      %v = arith.index_cast %i : index to i32
      memref.store %v, %tmp[%i] : memref<4xi32>
    } {mapping = [#gpu.block<x>]}
    scf.forall (%i) in (4) {
      %r = arith.subi %c3, %i : index
      %v = memref.load %tmp[%r] : memref<4xi32>
      memref.store %v, %out[%i] : memref<4xi32>
    } {mapping = [#gpu.block<x>]}
    gpu.terminator
  }
  return
}
