// The sum for stock, which spreads only parallel iterators: down the columns, and then along what is left.
!t = tensor<${M}x${N}xf32>
!columns = tensor<${N}xf32>

func.func @sum(%x: !t) -> tensor<1xf32> {
  %zero = arith.constant 0.0 : f32
  %no_columns = tensor.empty() : !columns
  %zeros = linalg.fill ins(%zero : f32) outs(%no_columns : !columns) -> !columns
  %sums = linalg.reduce { arith.addf } ins(%x : !t) outs(%zeros : !columns) dimensions = [0]
  %row = tensor.expand_shape %sums [[0, 1]] output_shape [1, ${N}] : !columns into tensor<1x${N}xf32>
  %empty = tensor.empty() : tensor<1xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1xf32>) -> tensor<1xf32>
  %out = linalg.reduce { arith.addf } ins(%row : tensor<1x${N}xf32>) outs(%start : tensor<1xf32>) dimensions = [1]
  return %out : tensor<1xf32>
}
