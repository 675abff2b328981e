// RUN: warpbound compile %s --chip sm_90 --manifest kernels.json | FileCheck %s
// RUN: grep '"name": "f_kernel' kernels.json | sort -u | wc -l | grep -cx 3
// RUN: warpbound compile %s --chip gfx942 --emit bin -o code

// CHECK-COUNT-3: .entry f_kernel
module {
  func.func @f(%m: memref<4096xi32>, %n: index) {
    %one = arith.constant 1 : i32
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
module {
  func.func @f(%m: memref<4096xi32>, %n: index) {
    %one = arith.constant 1 : i32
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
