// RUN: { sed '/^  scf.forall/,$d' %s; for i in {1..300}; do grep '^  scf.forall' %s; done; echo 'return }'; } > many.mlir
// RUN: warpbound run many.mlir --chip gfx942 --args =0 | grep -c '\[300, 300\]'
// RUN: warpbound compile many.mlir --chip sm_90 --emit mlir | grep -c gpu.module | grep -cx 5

// Kernels of a large program share modules.
func.func @f(%m: memref<2xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (2) { memref.atomic_rmw addi %one, %m[%i] : (i32, memref<2xi32>) -> i32 } {mapping = [#gpu.thread<x>]}
  return
}
