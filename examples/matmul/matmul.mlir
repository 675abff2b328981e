// A matrix product on tensors. schedule.mlir takes it to the GPU.
func.func @matmul(%a: tensor<70x40xf32>, %b: tensor<40x96xf32>, %c: tensor<70x96xf32>) -> tensor<70x96xf32> {
  %product = linalg.matmul ins(%a, %b : tensor<70x40xf32>, tensor<40x96xf32>)
                           outs(%c : tensor<70x96xf32>) -> tensor<70x96xf32>
  return %product : tensor<70x96xf32>
}
