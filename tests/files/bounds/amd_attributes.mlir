// RUN: warpbound-opt %s --wb-amdgpu-attributes=chip=gfx942 --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @stale
// CHECK-NOT: amdgpu-no-workitem-id-z
// CHECK: llvm.return
// expected-warning @+1 {{"amdgpu-no-workitem-id-z" is removed}}
llvm.func @stale() -> i32 attributes {passthrough = ["amdgpu-no-workitem-id-z"]} {
  %z = rocdl.workitem.id.z : i32
  llvm.return %z : i32
}

// CHECK-LABEL: @one_row
// CHECK-SAME: amdgpu-no-workitem-id-y
// CHECK-NOT: rocdl.workitem.id.y
llvm.func @one_row(%p: !llvm.ptr) attributes {rocdl.kernel, rocdl.reqd_work_group_size = array<i32: 64, 1, 1>} {
  %y = rocdl.workitem.id.y : i32
  llvm.store %y, %p : i32, !llvm.ptr
  llvm.return
}

// CHECK: amdgpu_gfx{{.*}} @shader() {
llvm.func amdgpu_gfxcc @shader() {
  llvm.return
}
