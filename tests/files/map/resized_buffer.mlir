// RUN: warpbound run %s --chip sm_90 --check

// The last turn's rows are shorter, so a thread's row lies on another thread's old one.
func.func @f(%in: memref<64x10xi32>, %out: memref<64x10xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  scf.forall (%b) in (1) {
    scf.for %k = %c0 to %c10 step %c4 {
      %w = affine.min affine_map<(k) -> (4, 10 - k)>(%k)
      %tile = memref.alloc(%w) : memref<64x?xi32>
      scf.forall (%t) in (64) {
        scf.for %j = %c0 to %w step %c1 {
          %kj = arith.addi %k, %j : index
          %v = memref.load %in[%t, %kj] : memref<64x10xi32>
          memref.store %v, %tile[%t, %j] : memref<64x?xi32>
        }
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%t) in (64) {
        scf.for %j = %c0 to %w step %c1 {
          %kj = arith.addi %k, %j : index
          %v = memref.load %tile[%t, %j] : memref<64x?xi32>
          memref.store %v, %in[%t, %kj] : memref<64x10xi32>
        }
      } {mapping = [#gpu.thread<x>]}
    }
  } {mapping = [#gpu.block<x>]}
  return
}
