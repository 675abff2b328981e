; An atomic keeps its ordering and its scope on both vendors, and a Rust panic is a trap.
; RUN: . %S/clang.sh
; RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=PTX
; RUN: warpbound compile %s --chip gfx942 --emit llvm | FileCheck %s --check-prefix=AMD
; RUN: for chip in sm_90 gfx942; do
; RUN:   warpbound run %s --chip $chip --block 3 --args 1xi32=0,1xi32=3 | FileCheck %s --check-prefix=RUNS
; RUN:   refused warpbound run %s --chip $chip --block 3 --args 1xi32=0,1xi32=2 | FileCheck %s --check-prefix=PANICS
; RUN: done

; PTX: fence.{{(release|acq_rel)}}.gpu
; PTX-NEXT: atom.
; PTX-NEXT: fence.{{(acquire|acq_rel)}}.gpu
; AMD: atomicrmw add {{.*}} syncscope("agent") acq_rel
; RUNS: argument 0: 1xi32 [3]

define spir_kernel void @take(ptr %count, i24 %limit) {
  %ticket = atomicrmw add ptr %count, i32 1 syncscope("device") acq_rel
  %wide = zext i24 %limit to i32
  %is_left = icmp ult i32 %ticket, %wide
  br i1 %is_left, label %done, label %panic
panic:
; PANICS: orderings.ll:[[@LINE+1]]:3: error: the program traps
  call void @_ZN4core9panicking18panic_bounds_check17h0123456789abcdefE(i32 %ticket)
  unreachable
done:
  ret void
}

declare void @_ZN4core9panicking18panic_bounds_check17h0123456789abcdefE(i32) noreturn
