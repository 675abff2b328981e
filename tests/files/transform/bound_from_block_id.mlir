// RUN: warpbound-opt %s --wb-transform-interpreter | warpbound run --chip sm_90 | FileCheck %s

// The second step still knows the range of what was the block counter.
// CHECK: block 16x1x1
// CHECK: 16xi64 [0, 1, 2,
func.func @f(%m: memref<16xindex>) {
  %c1 = arith.constant 1 : index
  scf.forall (%b) in (16) {
    %n = arith.addi %b, %c1 : index
    %s = memref.alloc(%n) : memref<?xindex>
    scf.forall (%t) in (%n) { memref.store %t, %s[%t] : memref<?xindex> } {mapping = [#gpu.thread<x>]}
    %v = memref.load %s[%b] : memref<?xindex>
    memref.store %v, %m[%b] : memref<16xindex>
  } {mapping = [#gpu.block<x>]}
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %l = transform.wb.map_forall_to_blocks %f generate_gpu_launch : (!transform.any_op) -> !transform.any_op
    transform.wb.map_nested_forall_to_threads %l : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
