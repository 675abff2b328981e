// RUN: warpbound run %s --chip sm_90 --args =0,=0 | FileCheck %s

// The callee is cooperative, so every thread calls it.
// CHECK: argument 1: {{.*}} min 1, max 1
func.func private @coop(%m: memref<64xi32>) {
  %t = gpu.thread_id x
  %one = arith.constant 1 : i32
  memref.store %one, %m[%t] : memref<64xi32>
  return
}
func.func @f(%a: memref<64xi32>, %b: memref<64xi32>) {
  scf.forall (%i) in (1) {
    %f = func.constant @coop : (memref<64xi32>) -> ()
    func.call_indirect %f(%a) : (memref<64xi32>) -> ()
    scf.forall (%t) in (64) {
      %v = memref.load %a[%t] : memref<64xi32>
      memref.store %v, %b[%t] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
