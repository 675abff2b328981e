// RUN: warpbound-opt %s --wb-transform-interpreter | warpbound run --chip sm_90 --args =0 | FileCheck %s

// Nothing is outside the loops, so the second step may resize the block.
// CHECK: block 64x1x1
// CHECK: min 1, max 2
module {
  func.func @f(%arg0: memref<4x64xi32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c32, %arg11 = %c1, %arg12 = %c1) {
      scf.forall (%arg13) in (4) {
        memref.store %c1_i32, %arg0[%arg13, %c0] : memref<4x64xi32>
        scf.forall (%arg14) in (64) {
          %0 = memref.atomic_rmw addi %c1_i32, %arg0[%arg13, %arg14] : (i32, memref<4x64xi32>) -> i32
        } {mapping = [#gpu.thread<x>]}
      } {mapping = [#gpu.block<x>]}
      gpu.terminator
    }
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%arg0: !transform.any_op {transform.readonly}) {
      %0 = transform.structured.match ops{["func.func"]} attributes {sym_name = "f"} in %arg0 : (!transform.any_op) -> !transform.any_op
      %1 = transform.structured.match ops{["gpu.launch"]} in %0 : (!transform.any_op) -> !transform.any_op
      %2 = transform.gpu.map_forall_to_blocks %1 grid_dims = [4, 1, 1] : (!transform.any_op) -> !transform.any_op
      %3 = transform.gpu.map_nested_forall_to_threads %2 block_dims = [64, 1, 1] : (!transform.any_op) -> !transform.any_op
      transform.yield 
    }
  }
}
