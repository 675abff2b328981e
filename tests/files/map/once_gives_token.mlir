// RUN: warpbound compile %s --chip sm_90 | FileCheck %s

// One thread arrives, and all test its token. The barrier is made between two writes, and is still
// one that every thread can name.
// CHECK: mbarrier.init
// CHECK: mbarrier.arrive{{[.a-z0-9:]*}} [[TOKEN:%rd[0-9]+]],
// CHECK: st.shared.b64 [[SLOT:[^,]+]], [[TOKEN]];
// CHECK: bar.sync
// CHECK: ld.shared.b64 [[HANDED:%rd[0-9]+]], [[SLOT]];
// CHECK: mbarrier.test_wait{{.*}}, [[HANDED]];
!group = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @f(%started: memref<index>, %done: memref<32xi1>) {
  %c1 = arith.constant 1 : index
  scf.forall (%b) in (1) {
    memref.store %c1, %started[] : memref<index>
    %group = nvgpu.mbarrier.create -> !group
    nvgpu.mbarrier.init %group[%b], %c1 : !group
    %token = nvgpu.mbarrier.arrive %group[%b] : !group -> !nvgpu.mbarrier.token
    scf.forall (%t) in (32) {
      %is_done = nvgpu.mbarrier.test.wait %group[%b], %token : !group, !nvgpu.mbarrier.token
      memref.store %is_done, %done[%t] : memref<32xi1>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
