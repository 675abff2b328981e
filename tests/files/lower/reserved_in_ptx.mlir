// Names that `ptxas` keeps for itself are changed, and the manifest has the new ones.
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json | FileCheck %s
// RUN: grep -q '"name": "_WARP_SZ"' launch.json

// CHECK-DAG: .entry _WARP_SZ(
// CHECK-DAG: .entry __(
// CHECK-DAG: .entry _A7(
// CHECK-DAG: .global {{.*}} _inlined_at
// CHECK-DAG: .func _function_name(
module attributes {gpu.container_module} {
  gpu.module @m {
    llvm.mlir.global internal @inlined_at(0 : i32) {addr_space = 1 : i32} : i32
    llvm.func @function_name() {
      %one = llvm.mlir.constant(1 : i32) : i32
      %address = llvm.mlir.addressof @inlined_at : !llvm.ptr<1>
      llvm.store volatile %one, %address : i32, !llvm.ptr<1>
      llvm.return
    }
    llvm.func @WARP_SZ() attributes {gpu.kernel} {
      llvm.call @function_name() {no_inline} : () -> ()
      llvm.return
    }
    gpu.func @_() kernel { gpu.return }
    gpu.func @A7() kernel { gpu.return }
  }
}
