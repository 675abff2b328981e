; A shared buffer gets a large alignment that its accesses claim. One that an access itself needs is still checked.
; RUN: . %S/clang.sh
; RUN: warpbound run %s --chip sm_80 --entry claims --block 1 --args 1xi32=0 | FileCheck %s
; RUN: refused warpbound run %s --chip sm_80 --entry needs --block 1 | FileCheck %s --check-prefix=NEEDS

@words = internal addrspace(3) global [16 x i32] undef, align 16
@bytes = internal addrspace(3) global [16 x i8] undef, align 1

; CHECK: argument 0: 1xi32 [7]
define spir_kernel void @claims(ptr %out) {
  store volatile i32 7, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @words to ptr), i64 32), align 32
  %word = load volatile i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @words, i64 32)
  store i32 %word, ptr %out
  ret void
}

; NEEDS: error: misaligned write at byte 0 of shared buffer 'bytes'
define spir_kernel void @needs() {
  store volatile i32 7, ptr addrspace(3) @bytes, align 4
  ret void
}
