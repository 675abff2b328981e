; The options and the kernels' own bounds give the ids their ranges, and a contradiction is an error. The module is
; written as before LLVM 20: with typed pointers, and with kernels that `!nvvm.annotations` marks.
; RUN: . %S/clang.sh
; RUN: warpbound compile %s --chip sm_90 --emit llvm | FileCheck %s --check-prefix=OWN
; RUN: warpbound compile %s --chip sm_90 --max-block 96 --emit llvm | FileCheck %s --check-prefix=MOST
; RUN: warpbound compile %s --chip sm_90 --block 32,2 --grid 5 --emit llvm --manifest m.json | FileCheck %s --check-prefix=EXACT
; RUN: tr -d ' \n' < m.json | grep -c '"name":"free","grid":\[5,1,1\],"block":\[32,2,1\]'
; RUN: warpbound explain %s --chip sm_90 --block 256 --entry free | FileCheck %s --check-prefix=EXPLAIN
; RUN: warpbound run %s --chip sm_90 --entry free --block 256 --args 256xi32=0 | FileCheck %s --check-prefix=RUNS
; RUN: { refused warpbound compile %s --chip sm_90 --block 256
; RUN:   refused warpbound compile %s --chip sm_90 --block 64 --max-block 32
; RUN:   refused warpbound compile %s --chip sm_90 --grid 1,70000
; RUN:   refused warpbound run %s --chip sm_90 --block 1
; RUN: } | FileCheck %s --check-prefix=BAD

; OWN-LABEL: ptx_kernel void @bounded(
; OWN: range(i32 0, 128) i32 @llvm.nvvm.read.ptx.sreg.tid.x
; OWN-LABEL: ptx_kernel void @free(
; OWN: range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x
; OWN: "nvvm.maxntid"="16,8"

; MOST-COUNT-2: range(i32 0, 96) i32 @llvm.nvvm.read.ptx.sreg.tid.x
; MOST: "nvvm.maxntid"="96,1,1"

; EXACT-LABEL: @free(
; EXACT: range(i32 0, 32) i32 @llvm.nvvm.read.ptx.sreg.tid.x
; EXACT: range(i32 0, 5) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x
; EXACT-NOT: call {{.*}}nctaid
; EXACT: "nvvm.reqntid"="32,2,1"

; EXPLAIN: kernel bounded
; EXPLAIN: gpu.thread_id x: 0 to 127, from nvvm.maxntid
; EXPLAIN: kernel free
; EXPLAIN: gpu.thread_id x: 0 to 255, from --block

; RUNS: argument 0: 256xi32 [1, 1, {{.*}} min 1, max 1,

target triple = "nvptx64-nvidia-cuda"

; BAD: facts.ll:[[@LINE+1]]:1: error: --block makes the block size in all 256, but nvvm.maxntid allows 1 to 128
define void @bounded(i32* %out) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %place = getelementptr i32, i32* %out, i32 %id
  store i32 1, i32* %place
  ret void
}

; BAD: error: --block makes the block size in all 64, but --max-block allows 1 to 32
; BAD: error: grid size y is 70000, above the limit of 65535
; BAD: error: 2 kernels are possible, so name one of: bounded, free
define void @free(i32* %out) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %place = getelementptr i32, i32* %out, i32 %id
  %sum = add i32 %block, %blocks
  call void @llvm.nvvm.barrier0()
  store i32 %sum, i32* %place
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare void @llvm.nvvm.barrier0()

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void (i32*)* @bounded, !"kernel", i32 1}
!1 = !{void (i32*)* @bounded, !"maxntidx", i32 16, !"maxntidy", i32 8}
!2 = !{void (i32*)* @free, !"kernel", i32 1}
