// Three loops that share a block of 4 warps: one fills it, one leaves threads idle, one strides.
func.func @uneven(%a: memref<8x4x32xi32>, %b: memref<8x5x20xi32>, %c: memref<8x192xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (8) {
    scf.forall (%y, %x) in (4, 32) {
      memref.store %one, %a[%i, %y, %x] : memref<8x4x32xi32>
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    scf.forall (%y, %x) in (5, 20) {
      memref.store %one, %b[%i, %y, %x] : memref<8x5x20xi32>
    } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
    scf.forall (%t) in (192) {
      memref.store %one, %c[%i, %t] : memref<8x192xi32>
    } {mapping = [#gpu.thread<linear_dim_0>]}
  } {mapping = [#gpu.block<x>]}
  return
}
