// Which parameters get `llvm.noalias`. With bare pointers, each buffer is one.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound-opt %s --wb-lower="chip=$chip bare-pointers keep-host-code" | sed 's/ptr<1>/ptr/g' | FileCheck %s
// RUN: done
!m = memref<32xf32>

// The two that are only read may be the same.
// CHECK: llvm.func @result_kernel(%arg0: !llvm.ptr {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr {llvm.noalias, llvm.readonly}, %arg2: !llvm.ptr {llvm.noalias, llvm.writeonly})
func.func @result(%a: !m, %b: !m) -> !m {
  %c = memref.alloc() : !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    %y = memref.load %b[%i] : !m
    %z = arith.addf %x, %y : f32
    memref.store %z, %c[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return %c : !m
}

// CHECK: llvm.func @arguments_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
func.func @arguments(%a: !m, %b: !m) {
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: llvm.func @two_views_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
func.func @two_views(%a: !m {llvm.noalias}) {
  %b = memref.reinterpret_cast %a to offset: [0], sizes: [32], strides: [1] : !m to !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: llvm.func @chosen_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
func.func @chosen(%a: !m {llvm.noalias}, %b: !m {llvm.noalias}, %which: i1) {
  %either = arith.select %which, %a, %b : !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %either[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}

// What a call has given cannot be a buffer that is made later.
// CHECK: llvm.func @later_kernel(%arg0: !llvm.ptr {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr {llvm.noalias, llvm.writeonly})
func.func private @pass_on(!m) -> !m
func.func @later(%given: !m) -> !m {
  %a = func.call @pass_on(%given) : (!m) -> !m
  %b = memref.alloc() : !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return %b : !m
}

// CHECK: llvm.func @earlier_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
func.func @earlier() -> !m {
  %b = memref.alloc() : !m
  %a = func.call @pass_on(%b) : (!m) -> !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return %b : !m
}

// The promise leaves out the third.
// CHECK: llvm.func @third_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr)
func.func @third(%a0: !m, %b0: !m, %c: !m) {
  %a, %b = memref.distinct_objects %a0, %b0 : !m, !m
  scf.forall (%i) in (32) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
    memref.store %x, %c[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}

// Each thread's two elements are apart, but one's may be another's.
// CHECK: llvm.func @per_thread_kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
!one = memref<f32, strided<[], offset: ?>>
func.func @per_thread(%a: !m, %b: !m) {
  scf.forall (%i) in (32) {
    %from = memref.subview %a[%i] [1] [1] : !m to !one
    %to = memref.subview %b[%i] [1] [1] : !m to !one
    %p, %q = memref.distinct_objects %from, %to : !one, !one
    %x = memref.load %p[] : !one
    memref.store %x, %q[] : !one
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: llvm.func @address_kernel(%arg0: !llvm.ptr, %arg1: i64)
func.func @address(%a: !m, %address: i64) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%i, %j, %k) in (%x = %c1, %y = %c1, %z = %c1) {
    %v = memref.load %a[%i] : !m
    %p = llvm.inttoptr %address : i64 to !llvm.ptr
    llvm.store %v, %p : f32, !llvm.ptr
    gpu.terminator
  }
  return
}

// Others may launch a kernel that is written as one, with any buffers.
// CHECK: llvm.func @copy(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @copy(%a: !m, %b: !m) kernel {
      %i = gpu.thread_id x
      %x = memref.load %a[%i] : !m
      memref.store %x, %b[%i] : !m
      gpu.return
    }
  }
  func.func @launcher(%a: !m {llvm.noalias}, %b: !m {llvm.noalias}) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%a : !m, %b : !m)
    return
  }
}
