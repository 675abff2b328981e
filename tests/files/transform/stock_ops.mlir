// RUN: warpbound-opt %s --wb-transform-interpreter=chip=gfx942 | FileCheck %s

// Stock refuses a loop that is larger than the block. The script is left as it was written.
// CHECK: gpu.launch
// CHECK: scf.for
// CHECK: wb.warp_size = 64
// CHECK: transform.gpu.map_nested_forall_to_threads %{{.*}} block_dims = [128, 1, 1] :
!op = !transform.any_op
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%w) in (5) {
      memref.store %one, %m[%w] : memref<4096xi32>
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [128, 1, 1] : (!op) -> !op
    transform.yield
  }
}
