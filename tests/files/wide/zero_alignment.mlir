// An `llvm.align` of zero promises nothing, so the kernel tests the pointer.
// RUN: warpbound run %s --chip sm_90 --grid 1 --block 1 --args 5=1:2:3:4:5,4@0+1,=0 | FileCheck %s
// CHECK: argument 2: 4xi32 [2, 3, 4, 5]
gpu.module @kernels {
  gpu.func @copy(%all: memref<5xi32>, %from: memref<4xi32> {llvm.align = 0 : i64}, %to: memref<4xi32>) kernel {
    %c0 = arith.constant 0 : index
    %four = vector.load %from[%c0] : memref<4xi32>, vector<4xi32>
    vector.store %four, %to[%c0] : memref<4xi32>, vector<4xi32>
    gpu.return
  }
}
