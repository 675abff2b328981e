// RUN: warpbound run %s --chip sm_90 | FileCheck %s

// CHECK: argument 0: 4x64xi32 [63, 62, 61,
func.func @f(%out: memref<4x64xi32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c63 = arith.constant 63 : index
  %b = memref.alloc() : memref<2x64xi32>
  gpu.launch blocks(%bx,%by,%bz) in (%gx=%c4,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%c1,%sy=%c1,%sz=%c1)
     workgroup(%table : memref<64xi32, #gpu.address_space<workgroup>>) {
    // every block fills its table
    scf.forall (%t) in (64) {
      %v = arith.index_cast %t : index to i32
      memref.store %v, %table[%t] : memref<64xi32, #gpu.address_space<workgroup>>
    } {mapping = [#gpu.thread<x>]}
    // only blocks 0 and 1 run this loop and its barrier
    scf.forall (%i) in (2) {
      scf.forall (%t) in (64) {
        %r = arith.subi %c63, %t : index
        %v = arith.index_cast %t : index to i32
        memref.store %v, %b[%i, %r] : memref<2x64xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%t) in (64) {
        %v = memref.load %b[%i, %t] : memref<2x64xi32>
        %w = arith.addi %v, %v : i32
        memref.store %w, %b[%i, %t] : memref<2x64xi32>
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    scf.forall (%i) in (4) {
      scf.forall (%t) in (64) {
        %r = arith.subi %c63, %t : index
        %v = memref.load %table[%r] : memref<64xi32, #gpu.address_space<workgroup>>
        memref.store %v, %out[%i, %t] : memref<4x64xi32>
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    gpu.terminator
  }
  return
}
