// RUN: warpbound run %s --chip sm_90 --strict --check | FileCheck %s

// A buffer that a branch passes on does not outlive its function.
// CHECK: [0, 1, 2, 3,
module {
  func.func private @g(%arg0: index) -> i64 {
    %alloca = memref.alloca() : memref<i64>
    %0 = arith.index_cast %arg0 : index to i64
    memref.store %0, %alloca[] : memref<i64>
    cf.br ^bb1(%alloca : memref<i64>)
  ^bb1(%1: memref<i64>):  // pred: ^bb0
    %2 = memref.load %1[] : memref<i64>
    return %2 : i64
  }
  func.func @f(%arg0: memref<8xi64>) {
    scf.forall (%arg1) in (8) {
      %0 = func.call @g(%arg1) : (index) -> i64
      memref.store %0, %arg0[%arg1] : memref<8xi64>
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
