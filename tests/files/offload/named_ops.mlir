// Named ops fuse as generic ones do: transpose(x) + broadcast(y) + 10 is one kernel.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --strict --args 3x2=1:2:3:4:5:6,2=100:200 | FileCheck %s
// RUN: done

// CHECK: launch
// CHECK-NOT: launch
// CHECK: result 0: 2x3xi32 [111, 113, 115, 212, 214, 216]
func.func @f(%x: tensor<3x2xi32>, %y: tensor<2xi32>) -> tensor<2x3xi32> {
  %ten = arith.constant 10 : i32
  %empty = tensor.empty() : tensor<2x3xi32>
  %turned = linalg.transpose ins(%x : tensor<3x2xi32>) outs(%empty : tensor<2x3xi32>) permutation = [1, 0]
  %spread = linalg.broadcast ins(%y : tensor<2xi32>) outs(%empty : tensor<2x3xi32>) dimensions = [1]
  %tens = linalg.fill ins(%ten : i32) outs(%empty : tensor<2x3xi32>) -> tensor<2x3xi32>
  %sum = linalg.add ins(%turned, %spread : tensor<2x3xi32>, tensor<2x3xi32>) outs(%empty : tensor<2x3xi32>) -> tensor<2x3xi32>
  %all = linalg.map { arith.addi } ins(%sum, %tens : tensor<2x3xi32>, tensor<2x3xi32>) outs(%empty : tensor<2x3xi32>)
  return %all : tensor<2x3xi32>
}
