// RUN: warpbound compile %s --chip sm_90 -g | FileCheck %s
// RUN: warpbound compile %s --chip gfx942 -g --emit bin -o code
// RUN: warpbound compile %s --chip sm_90 -g --emit mlir | grep -c '"user.py":42:7'

// CHECK: .loc {{[0-9]+}} 42 7
// CHECK: .file {{[0-9]+}} "user.py"
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%t) in (64) {
    memref.store %one, %m[%t] : memref<4096xi32> loc("user.py":42:7)
  } {mapping = [#gpu.thread<x>]}
  return
}
