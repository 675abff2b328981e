// AMD's pointers into shared memory have 32 bits. One that goes through an integer still works.
// RUN: warpbound run %s --chip gfx942 --block 1 --args =0,8 | FileCheck %s
// CHECK: argument 0: 1xi32 [5]
gpu.module @m {
  llvm.mlir.global internal @cells() {addr_space = 3 : i32, alignment = 4 : i64} : !llvm.array<4 x i32>
  gpu.func @k(%out: memref<1xi32>, %offset: i64) kernel {
    %base = llvm.mlir.addressof @cells : !llvm.ptr<3>
    %five = arith.constant 5 : i32
    %bits = llvm.ptrtoint %base : !llvm.ptr<3> to i64
    %moved = llvm.add %bits, %offset : i64
    %cell = llvm.inttoptr %moved : i64 to !llvm.ptr<3>
    llvm.store %five, %cell : i32, !llvm.ptr<3>
    %third = llvm.getelementptr %base[2] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
    %x = llvm.load %third : !llvm.ptr<3> -> i32
    %c0 = arith.constant 0 : index
    memref.store %x, %out[%c0] : memref<1xi32>
    gpu.return
  }
}
