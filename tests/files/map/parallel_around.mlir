// RUN: warpbound run %s --chip sm_90 --check

func.func @f(%in: memref<4x3x64xi32>, %out: memref<4x3x64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.forall (%b) in (4) {
    scf.parallel (%k) = (%c0) to (%c3) step (%c1) {
      %row = memref.alloc() : memref<64xi32>
      scf.forall (%t) in (64) {
        %v = memref.load %in[%b, %k, %t] : memref<4x3x64xi32>
        memref.store %v, %row[%t] : memref<64xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%t) in (64) {
        %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
        %v = memref.load %row[%mirror] : memref<64xi32>
        memref.store %v, %out[%b, %k, %t] : memref<4x3x64xi32>
      } {mapping = [#gpu.thread<x>]}
    }
  } {mapping = [#gpu.block<x>]}
  return
}
