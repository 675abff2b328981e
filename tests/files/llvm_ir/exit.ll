; The store before NVIDIA's exit stays, though the other path overwrites it. A barrier's caller is convergent.
; RUN: warpbound run %s --chip sm_90 --block 2 --args 2xi32=0 | FileCheck %s
; RUN: warpbound compile %s --chip sm_90 --emit llvm | FileCheck %s --check-prefix=IR

; CHECK: argument 0: 2xi32 [1, 2]
; IR: define void @meet() {{.*}}#[[MEET:[0-9]+]]
; IR: attributes #[[MEET]] = { convergent

target triple = "nvptx64-nvidia-cuda"

define void @meet() noinline {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define ptx_kernel void @leave(ptr %out) {
  call void @meet()
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %mine = getelementptr i32, ptr %out, i32 %id
  store i32 1, ptr %mine
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %early, label %late
early:
  call void @llvm.nvvm.exit()
  unreachable
late:
  store i32 2, ptr %mine
  ret void
}
