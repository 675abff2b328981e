// y = a * x + y, for any length.
func.func @axpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %m = memref.dim %y, %c0 : memref<?xf32>
  %agree = arith.cmpi eq, %n, %m : index
  cf.assert %agree, "x and y differ in length"
  scf.forall (%i) in (%n) {
    %u = memref.load %x[%i] : memref<?xf32>
    %v = memref.load %y[%i] : memref<?xf32>
    %w = math.fma %a, %u, %v : f32
    memref.store %w, %y[%i] : memref<?xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
