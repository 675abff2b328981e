// RUN: warpbound-opt %s --wb-transform-interpreter | warpbound run --chip sm_90 | FileCheck %s

// CHECK: argument 1: {{.*}} min 63, max 63
func.func @f(%m: memref<64xindex>, %o: memref<64xindex>) {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx,%by,%bz) in (%gx=%c1,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%c64,%sy=%c1,%sz=%c1) {
    scf.forall (%b) in (1) {
      memref.store %tx, %m[%tx] : memref<64xindex>
      %v = memref.load %m[%c63] : memref<64xindex>
      scf.forall (%t) in (64) { memref.store %v, %o[%t] : memref<64xindex> } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    gpu.terminator }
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
