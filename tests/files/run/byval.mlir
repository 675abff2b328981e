// Each thread of a kernel, and each callee, changes its own copy of a byval parameter.
// RUN: warpbound run %s --chip sm_90 --block 2 --args 2xi32=1:20,2xi32=0 | FileCheck %s
// RUN: not warpbound run %s --chip sm_90 --block 2 --args 1xi32=1,2xi32=0 2>&1 | grep out-of-bounds
// CHECK: argument 0: 2xi32 [1, 20]
// CHECK: argument 1: 2xi32 [120, 120]
!pair = !llvm.struct<(i32, i32)>
gpu.module @m {
  llvm.func @twice(%pair: !llvm.ptr {llvm.byval = !pair}) -> i32 attributes {no_inline} {
    %second = llvm.getelementptr %pair[0, 1] : (!llvm.ptr) -> !llvm.ptr, !pair
    %x = llvm.load %second : !llvm.ptr -> i32
    %y = llvm.add %x, %x : i32
    llvm.store %y, %second : i32, !llvm.ptr
    llvm.return %y : i32
  }
  llvm.func @k(%pair: !llvm.ptr {llvm.byval = !pair}, %out: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %second = llvm.getelementptr %pair[0, 1] : (!llvm.ptr) -> !llvm.ptr, !pair
    %x = llvm.load %second : !llvm.ptr -> i32
    %doubled = llvm.add %x, %x : i32
    llvm.store %doubled, %second : i32, !llvm.ptr
    %y = llvm.call @twice(%pair) : (!llvm.ptr {llvm.byval = !pair}) -> i32
    %kept = llvm.load %second : !llvm.ptr -> i32
    %sum = llvm.add %y, %kept : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %cell = llvm.getelementptr %out[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %sum, %cell : i32, !llvm.ptr
    llvm.return
  }
}
