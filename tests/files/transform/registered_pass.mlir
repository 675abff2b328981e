// RUN: warpbound-opt %s --transform-interpreter | FileCheck %s

// CHECK: gpu.thread_id x upper_bound 64
!op = !transform.any_op
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%t) in (64) {
    memref.store %one, %m[%t] : memref<4096xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %g = transform.apply_registered_pass "wb-map-forall" to %f : (!op) -> !op
    transform.apply_registered_pass "wb-infer-bounds" with options = {chip = "sm_90"} to %g : (!op) -> !op
    transform.yield
  }
}
