// Stock cannot tell which dimension of size 1 this slice drops, and the sequential meaning asks for its size.
// RUN: warpbound run %s --chip sm_90 --check --args 2x1x3=1:2:3:4:5:6,2 | FileCheck %s

// CHECK: result 0: 4x1xi32 [2, 5, 2, 5]
func.func @f(%x: tensor<?x1x3xi32>, %step: index) -> tensor<?x1xi32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x1x3xi32>
  %column = tensor.extract_slice %x[0, 0, 1] [%rows, 1, 1] [1, %step, %step] : tensor<?x1x3xi32> to tensor<?x1xi32>
  %twice = tensor.concat dim(0) %column, %column : (tensor<?x1xi32>, tensor<?x1xi32>) -> tensor<?x1xi32>
  return %twice : tensor<?x1xi32>
}
