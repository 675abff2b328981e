// A lowered kernel may take pointers into the host's stack and globals, and an address as a number keeps its buffer.
// RUN: warpbound run %s --chip sm_90 --check | FileCheck %s

// CHECK: result 0: i32 40
// CHECK: result 1: i32 14
// CHECK: result 2: i32 6
module attributes {gpu.container_module} {
  gpu.module @m {
    llvm.func @double(%p: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
      %x = llvm.load %p : !llvm.ptr -> i32
      %y = llvm.add %x, %x : i32
      llvm.store %y, %p : i32, !llvm.ptr
      llvm.return
    }
  }

  llvm.mlir.global internal @variable(7 : i32) : i32

  func.func private @double_at(%p: !llvm.ptr) -> i32 {
    %c1 = arith.constant 1 : index
    gpu.launch_func @m::@double blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%p : !llvm.ptr)
    %x = llvm.load %p : !llvm.ptr -> i32
    return %x : i32
  }

  func.func private @double_on_stack(%x: i32) -> i32 {
    %two = arith.constant 2 : i64
    %pair = llvm.alloca %two x i32 : (i64) -> !llvm.ptr
    %second = llvm.getelementptr %pair[1] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %x, %second : i32, !llvm.ptr
    %y = func.call @double_at(%second) : (!llvm.ptr) -> i32
    return %y : i32
  }

  func.func @main() -> (i32, i32, i32) {
    %ten = arith.constant 10 : i32
    %twenty = func.call @double_on_stack(%ten) : (i32) -> i32
    %forty = func.call @double_on_stack(%twenty) : (i32) -> i32

    %global = llvm.mlir.addressof @variable : !llvm.ptr
    %fourteen = func.call @double_at(%global) : (!llvm.ptr) -> i32

    %three = arith.constant 3 : i32
    %buffer = memref.alloc() : memref<i32>
    memref.store %three, %buffer[] : memref<i32>
    %index = memref.extract_aligned_pointer_as_index %buffer : memref<i32> -> index
    %number = arith.index_cast %index : index to i64
    %pointer = llvm.inttoptr %number : i64 to !llvm.ptr
    %ignored = func.call @double_at(%pointer) : (!llvm.ptr) -> i32
    %six = memref.load %buffer[] : memref<i32>
    return %forty, %fourteen, %six : i32, i32, i32
  }
}
