// The callee claims to touch no memory, so LLVM drops the call. Only the optimized code shows that.
// RUN: for chip in sm_90 gfx942; do
// RUN:   not warpbound run %s --chip $chip --block 1 --args 1xi32=0 2>&1 | FileCheck %s
// RUN: done
// CHECK: error: element [0] of argument 0 is 0, but the code before LLVM's optimizer gives 7
gpu.module @m {
  llvm.func internal @set(%out: !llvm.ptr) attributes {
    no_inline, no_unwind, will_return, passthrough = [["memory", "0"]]
  } {
    %seven = llvm.mlir.constant(7 : i32) : i32
    llvm.store %seven, %out : i32, !llvm.ptr
    llvm.return
  }
  gpu.func @k(%out: memref<1xi32>) kernel {
    %address = memref.extract_aligned_pointer_as_index %out : memref<1xi32> -> index
    %bits = arith.index_cast %address : index to i64
    %pointer = llvm.inttoptr %bits : i64 to !llvm.ptr
    llvm.call @set(%pointer) : (!llvm.ptr) -> ()
    gpu.return
  }
}
