// RUN: warpbound-opt %s --wb-transform-interpreter | warpbound run --chip sm_90 --args =0 | FileCheck %s

// The second step must not spread the inner block loop.
// CHECK: [3, 3, 3, 3]
module {
  func.func @f(%arg0: memref<4xi32>) {
    %c1_i32 = arith.constant 1 : i32
    scf.forall (%arg1) in (4) {
      scf.forall (%arg2) in (3) {
        %0 = memref.atomic_rmw addi %c1_i32, %arg0[%arg1] : (i32, memref<4xi32>) -> i32
      } {mapping = [#gpu.block<x>]}
    } {mapping = [#gpu.block<x>]}
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%arg0: !transform.any_op {transform.readonly}) {
      %0 = transform.structured.match ops{["func.func"]} attributes {sym_name = "f"} in %arg0 : (!transform.any_op) -> !transform.any_op
      %1 = transform.gpu.map_forall_to_blocks %0 generate_gpu_launch : (!transform.any_op) -> !transform.any_op
      %2 = transform.gpu.map_nested_forall_to_threads %1 block_dims = [64, 1, 1] : (!transform.any_op) -> !transform.any_op
      transform.yield 
    }
  }
}
