// RUN: warpbound compile %s --chip sm_90 --emit mlir | grep -c nvvm.barrier | grep -cx 2
// RUN: warpbound run %s --chip sm_90 --args =1 | FileCheck %s

// The reduction ends with a barrier, so its slots need no other before the next turn.
// CHECK: min 4096, max 4096
func.func @f(%m: memref<64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.forall (%t) in (64) {
    scf.for %turn = %c0 to %c2 step %c1 {
      %x = memref.load %m[%t] : memref<64xi32>
      %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
      memref.store %sum, %m[%t] : memref<64xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
