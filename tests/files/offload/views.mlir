// A view of an argument is no kernel, unless it is returned. A view of that one can then no longer stay a view.
// RUN: run() { warpbound run %s --chip sm_90 --check --args 4=1:2:3:4 --entry "$@"; }
// RUN: { run read; run returned; } | FileCheck %s --implicit-check-not=_kernel

// CHECK: result 0: i32 3
func.func @read(%x: tensor<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %square = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  %element = tensor.extract %square[%c1, %c0] : tensor<2x2xi32>
  return %element : i32
}

// CHECK: launch returned_kernel
// CHECK: result 0: 2x2xi32 [1, 2, 3, 4]
// CHECK: result 1: i32 2
func.func @returned(%x: tensor<4xi32>) -> (tensor<2x2xi32>, i32) {
  %c1 = arith.constant 1 : index
  %square = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  %flat = tensor.collapse_shape %square [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  %twice = arith.addi %flat, %flat : tensor<4xi32>
  %element = tensor.extract %flat[%c1] : tensor<4xi32>
  return %square, %element : tensor<2x2xi32>, i32
}
