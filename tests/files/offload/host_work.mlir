// An op whose body writes memory runs on the host between the kernels, with a warning, and writes no argument.
// RUN: warpbound run %s --chip sm_90 --check --args 2x3=1:2:3:4:5:6,2=10:20,=0 2> warnings | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < warnings

// CHECK-COUNT-2: launch
// CHECK: argument 1: 2xi32 [10, 20]
// CHECK: argument 2: i32 97
// CHECK: result 0: 2xi32 [576, 9409]
func.func @f(%x: tensor<2x3xi32>, %start: tensor<2xi32>, %last: memref<i32>) -> tensor<2xi32> {
  %squares = linalg.mul ins(%x, %x : tensor<2x3xi32>, tensor<2x3xi32>) outs(%x : tensor<2x3xi32>) -> tensor<2x3xi32>
  // WARNING: host_work.mlir:[[@LINE+1]]:11: warning: this linalg.reduce runs on the host, in sequence: its body does more
  %sums = linalg.reduce ins(%squares : tensor<2x3xi32>) outs(%start : tensor<2xi32>) dimensions = [1] (%term: i32, %sum: i32) {
    %next = arith.addi %term, %sum : i32
    memref.store %next, %last[] : memref<i32>
    linalg.yield %next : i32
  }
  %result = linalg.mul ins(%sums, %sums : tensor<2xi32>, tensor<2xi32>) outs(%sums : tensor<2xi32>) -> tensor<2xi32>
  return %result : tensor<2xi32>
}
