; What MLIR's importer would lose is still there, beside what is inferred. Each form of output can be made.
; RUN: warpbound compile %s --block 64 --emit llvm | FileCheck %s --implicit-check-not=wb.
; RUN: warpbound compile %s -g | FileCheck %s --check-prefix=LINES
; RUN: warpbound compile %s --emit mlir -o k.mlir
; RUN: warpbound compile %s --emit lib -o libk.so --header k.h
; RUN: grep -c 'look_up(' k.h
; RUN: warpbound run %s --block 3 --args 3xi32=0,3xi32=2:1:0 | FileCheck %s --check-prefix=RUNS
; RUN: warpbound compile k.mlir | grep -c '^look_up:'

; CHECK: source_filename = "table.hip"
; CHECK: module asm ".set answer, 42"
; CHECK: @table = {{.*}}externally_initialized {{.*}} section ".tables"
; CHECK: define {{.*}} @look_up({{.*}} #[[KERNEL:[0-9]+]] {{.*}}!reqd_work_group_size {{.*}}!custom
; CHECK: range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x()
; CHECK-NOT: call {{.*}}workitem.id.y
; CHECK: load i32, {{.*}} !range {{.*}} !nontemporal
; CHECK: asm sideeffect "; mark"
; CHECK: attributes #[[KERNEL]] = {{.*}}"amdgpu-no-workitem-id-y" {{.*}}"amdgpu-waves-per-eu"="2,4" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "frontend"="ours"
; CHECK: !our.notes =

; LINES: .file {{.*}}survives.ll
; RUNS: argument 0: 3xi32 [30, 20, 10]

source_filename = "table.hip"
target triple = "amdgcn-amd-amdhsa"
module asm ".set answer, 42"

@table = addrspace(1) externally_initialized global [3 x i32] [i32 10, i32 20, i32 30], section ".tables"
@entry_of = internal alias i32 (i32), ptr @entry

define internal i32 @entry(i32 %index) {
  %place = getelementptr i32, ptr addrspace(1) @table, i32 %index
  %value = load i32, ptr addrspace(1) %place
  ret i32 %value
}

define amdgpu_kernel void @look_up(ptr addrspace(1) %out, ptr addrspace(1) %indices) #0 !custom !2 {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %id = add i32 %x, %y
  %from = getelementptr i32, ptr addrspace(1) %indices, i32 %id
; LINES: .loc {{[0-9]+}} [[@LINE+1]] 3
  %index = load i32, ptr addrspace(1) %from, !range !0, !nontemporal !1
  %value = call i32 @entry_of(i32 %index)
  call void asm sideeffect "; mark", ""()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %to
  ret void
}

attributes #0 = { "amdgpu-waves-per-eu"="2,4" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "frontend"="ours" "target-cpu"="gfx942" }

!our.notes = !{!2}
!0 = !{i32 0, i32 3}
!1 = !{i32 1}
!2 = !{!"kept"}
