// max(x + bias, 0) on tensors, in the form that torch-mlir exports.
#each = affine_map<(row, column) -> (row, column)>
#column = affine_map<(row, column) -> (column)>
func.func @bias_relu(%x: tensor<30x100xf32>, %bias: tensor<100xf32>) -> tensor<30x100xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<30x100xf32>
  %sum = linalg.generic {indexing_maps = [#each, #column, #each], iterator_types = ["parallel", "parallel"]}
      ins(%x, %bias : tensor<30x100xf32>, tensor<100xf32>) outs(%empty : tensor<30x100xf32>) {
  ^bb0(%element: f32, %offset: f32, %unused: f32):
    %added = arith.addf %element, %offset : f32
    linalg.yield %added : f32
  } -> tensor<30x100xf32>
  %result = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<30x100xf32>) outs(%empty : tensor<30x100xf32>) {
  ^bb0(%element: f32, %unused: f32):
    %clamped = arith.maximumf %element, %zero : f32
    linalg.yield %clamped : f32
  } -> tensor<30x100xf32>
  return %result : tensor<30x100xf32>
}
