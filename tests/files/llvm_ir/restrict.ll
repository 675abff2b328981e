; A `restrict` pointer does not hide another thread's write behind a barrier. One that is only read keeps its mark.
; RUN: for chip in sm_90 gfx942; do
; RUN:   warpbound run %s --chip $chip --block 2 --args 2xi32=0,2xi32=7:8 | FileCheck %s
; RUN:   warpbound compile %s --chip $chip --emit llvm | grep -c 'ptr noalias[^,]* %in)'
; RUN: done

; CHECK: argument 0: 2xi32 [9, 8]

declare i32 @llvm.gpu.thread.id.x()
declare void @llvm.gpu.sync.threads()

define internal void @meet() {
  call void @llvm.gpu.sync.threads()
  ret void
}

define spir_kernel void @swap(ptr noalias %data, ptr noalias %in) {
  %id = call i32 @llvm.gpu.thread.id.x()
  %other = xor i32 %id, 1
  %mine = getelementptr i32, ptr %data, i32 %id
  %theirs = getelementptr i32, ptr %data, i32 %other
  %from = getelementptr i32, ptr %in, i32 %id
  %given = load i32, ptr %from
  store i32 0, ptr %mine
  call void @meet()
  store i32 %given, ptr %theirs
  call void @meet()
  %received = load i32, ptr %mine
  %next = add i32 %received, 1
  store i32 %next, ptr %mine
  ret void
}
