// Each function is one launch.

func.func @axpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.forall (%i) in (%n) {
    %u = memref.load %x[%i] : memref<?xf32>
    %v = memref.load %y[%i] : memref<?xf32>
    %w = math.fma %a, %u, %v : f32
    memref.store %w, %y[%i] : memref<?xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @matmul(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.dim %c, %c0 : memref<?x?xf32>
  %n = memref.dim %c, %c1 : memref<?x?xf32>
  %k = memref.dim %a, %c1 : memref<?x?xf32>
  scf.forall (%i) in (%m) {
    scf.forall (%j) in (%n) {
      %sum = scf.for %l = %c0 to %k step %c1 iter_args(%so_far = %zero) -> f32 {
        %u = memref.load %a[%i, %l] : memref<?x?xf32>
        %v = memref.load %b[%l, %j] : memref<?x?xf32>
        %w = math.fma %u, %v, %so_far : f32
        scf.yield %w : f32
      }
      memref.store %sum, %c[%i, %j] : memref<?x?xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @doubled(%x: memref<?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %y = memref.alloc(%n) : memref<?xf32>
  scf.forall (%i) in (%n) {
    %u = memref.load %x[%i] : memref<?xf32>
    %v = arith.addf %u, %u : f32
    memref.store %v, %y[%i] : memref<?xf32>
  } {mapping = [#gpu.thread<x>]}
  return %y : memref<?xf32>
}
