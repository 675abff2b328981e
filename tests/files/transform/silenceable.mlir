// RUN: warpbound-opt %s > before.mlir
// RUN: warpbound-opt %s --transform-interpreter | cmp - before.mlir

!op = !transform.any_op
func.func @f(%m: memref<4096xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%w) in (2) {
      memref.store %one, %m[%w] : memref<4096xi32>
    } {mapping = [#gpu.warp<x>]}
    gpu.terminator
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch block_dims = [48, 1, 1] : (!op) -> !op
    }
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch block_dims = [-1, 1, 1] : (!op) -> !op
    }
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch block_dims = [64, 1] : (!op) -> !op
    }
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch block_dims = [4294967296, 4294967296, 1] : (!op) -> !op
    }
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch warp_size = 0 : (!op) -> !op
    }
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%top: !op):
      %launch = transform.structured.match ops{["gpu.launch"]} in %top : (!op) -> !op
      transform.wb.map_nested_forall_to_threads %launch chip = "sm_9" : (!op) -> !op
    }
    transform.yield
  }
}
