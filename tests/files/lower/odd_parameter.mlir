// RUN: warpbound compile %s --chip sm_90 | FileCheck %s

// CHECK: .param .u32 f_kernel_param_0
func.func @f(%m: memref<8xi24>, %v: i24) {
  scf.forall (%b) in (2) {
    scf.forall (%t) in (8) {
      memref.store %v, %m[%t] : memref<8xi24>
    } {mapping = [#gpu.thread<x>]} } {mapping = [#gpu.block<x>]}
  return
}
