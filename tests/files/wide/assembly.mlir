// Inline assembly may read what the thread has just stored, even without `has_side_effects`. No store sinks past it.
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s
// CHECK-LABEL: .entry reads
// CHECK: st.global.b32
// CHECK: ld.b32
// CHECK: st.global

// If it clobbers memory or takes a pointer, no buffer is only written, and none is the kernel's alone.
// RUN: warpbound-opt %s --wb-lower="chip=sm_90 bare-pointers" | sed 's,ptr<1>,ptr,g' | FileCheck %s --check-prefix=MARKS
// MARKS: llvm.func @clobbers(%arg0: !llvm.ptr,
// MARKS: llvm.func @takes_pointer(%arg0: !llvm.ptr,
// MARKS: llvm.func @computes(%arg0: !llvm.ptr {llvm.noalias, llvm.writeonly},
!m = memref<4xi32>

gpu.module @kernels {
  gpu.func @reads(%x: !m {llvm.align = 16 : i64}, %k: i32) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %start = memref.extract_aligned_pointer_as_index %x : !m -> index
    %address = arith.index_cast %start : index to i64
    memref.store %k, %x[%c0] : !m
    %seen = llvm.inline_asm "ld.b32 $0, [$1];", "=r,l" %address : (i64) -> i32
    memref.store %seen, %x[%c1] : !m
    memref.store %seen, %x[%c2] : !m
    memref.store %seen, %x[%c3] : !m
    gpu.return
  }

  gpu.func @clobbers(%x: !m {llvm.noalias}, %address: i64) kernel {
    %t = gpu.thread_id x
    %seen = llvm.inline_asm "bar.sync 0; ld.b32 $0, [$1];", "=r,l,~{memory}" %address : (i64) -> i32
    memref.store %seen, %x[%t] : !m
    gpu.return
  }

  gpu.func @takes_pointer(%x: !m, %address: i64) kernel {
    %t = gpu.thread_id x
    %pointer = llvm.inttoptr %address : i64 to !llvm.ptr
    %seen = llvm.inline_asm "ld.b32 $0, [$1];", "=r,l" %pointer : (!llvm.ptr) -> i32
    memref.store %seen, %x[%t] : !m
    gpu.return
  }

  gpu.func @computes(%x: !m, %k: i32) kernel {
    %t = gpu.thread_id x
    %reversed = llvm.inline_asm "brev.b32 $0, $1;", "=r,r" %k : (i32) -> i32
    memref.store %reversed, %x[%t] : !m
    gpu.return
  }
}
