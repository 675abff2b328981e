// RUN: not warpbound-opt %s --wb-transform-interpreter 2>&1 | FileCheck %s

// A reduction counts the threads.
// CHECK: error: resizing the block
module {
  func.func @f(%arg0: memref<32xi32>) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c1_i32 = arith.constant 1 : i32
    gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c32, %arg11 = %c1, %arg12 = %c1) {
      %0 = gpu.all_reduce  add %c1_i32 uniform {
      } : (i32) -> i32
      scf.forall (%arg13) in (32) {
        memref.store %0, %arg0[%arg13] : memref<32xi32>
      } {mapping = [#gpu.thread<x>]}
      gpu.terminator
    }
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%arg0: !transform.any_op {transform.readonly}) {
      %0 = transform.structured.match ops{["func.func"]} attributes {sym_name = "f"} in %arg0 : (!transform.any_op) -> !transform.any_op
      %1 = transform.structured.match ops{["gpu.launch"]} in %0 : (!transform.any_op) -> !transform.any_op
      %2 = transform.gpu.map_nested_forall_to_threads %1 block_dims = [64, 1, 1] : (!transform.any_op) -> !transform.any_op
      transform.yield 
    }
  }
}
