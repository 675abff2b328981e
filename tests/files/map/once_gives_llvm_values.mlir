// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check --args 2=5:7,=0 | FileCheck %s; done

// One thread swaps and takes a pointer, and all get the struct and the pointer.
// CHECK: argument 0: 2xi32 [9, 8]
// CHECK: argument 1: 64xi32 {{.*}} min 14, max 14
func.func private @bump_second(%first: !llvm.ptr) -> !llvm.ptr {
  %one = arith.constant 1 : i32
  %second = llvm.getelementptr %first[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %old = llvm.atomicrmw add %second, %one monotonic : !llvm.ptr, i32
  return %second : !llvm.ptr
}
func.func @f(%cells: memref<2xi32>, %out: memref<64xi32>) {
  %five = arith.constant 5 : i32
  %nine = arith.constant 9 : i32
  scf.forall (%b) in (1) {
    %address = memref.extract_aligned_pointer_as_index %cells : memref<2xi32> -> index
    %word = arith.index_cast %address : index to i64
    %first = llvm.inttoptr %word : i64 to !llvm.ptr
    %swap = llvm.cmpxchg %first, %five, %nine monotonic monotonic : !llvm.ptr, i32
    %second = func.call @bump_second(%first) : (!llvm.ptr) -> !llvm.ptr
    scf.forall (%t) in (64) {
      %old = llvm.extractvalue %swap[0] : !llvm.struct<(i32, i1)>
      %swapped = llvm.extractvalue %swap[1] : !llvm.struct<(i32, i1)>
      %count = arith.extui %swapped : i1 to i32
      %bumped = llvm.load %second : !llvm.ptr -> i32
      %partial = arith.addi %old, %count : i32
      %sum = arith.addi %partial, %bumped : i32
      memref.store %sum, %out[%t] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
