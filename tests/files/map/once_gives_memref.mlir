// RUN: for chip in sm_90 gfx942 gfx1100; do
// RUN:   warpbound run %s --chip $chip --check --strict; warpbound compile %s --chip $chip -o code
// RUN: done

// One lane swaps the buffers a run-time number of times, and all must learn which is in front.
func.func @f(%in: memref<3x8xi32>, %out: memref<3x8xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%w) in (3) {
    %a = memref.alloc() : memref<8xi32>
    %b = memref.alloc() : memref<8xi32>
    scf.forall (%l) in (8) {
      %v = memref.load %in[%w, %l] : memref<3x8xi32>
      %twice = arith.addi %v, %v : i32
      memref.store %v, %a[%l] : memref<8xi32>
      memref.store %twice, %b[%l] : memref<8xi32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
    %last:2 = scf.for %k = %c0 to %w step %c1 iter_args(%front = %a, %back = %b) -> (memref<8xi32>, memref<8xi32>) {
      %v = memref.load %front[%k] : memref<8xi32>
      memref.store %v, %back[%k] : memref<8xi32>
      scf.yield %back, %front : memref<8xi32>, memref<8xi32>
    }
    scf.forall (%l) in (8) {
      %v = memref.load %last#0[%l] : memref<8xi32>
      memref.store %v, %out[%w, %l] : memref<3x8xi32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
  } {mapping = [#gpu.warp<x>]}
  return
}
