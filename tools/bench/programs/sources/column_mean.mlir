!t = tensor<${M}x${N}xf32>
!columns = tensor<${N}xf32>

func.func @column_mean(%x: !t) -> !columns {
  %zero = arith.constant 0.0 : f32
  %counts = arith.constant dense<${M}.0> : !columns
  %empty = tensor.empty() : !columns
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !columns) -> !columns
  %sums = linalg.reduce { arith.addf } ins(%x : !t) outs(%zeros : !columns) dimensions = [0]
  %out = linalg.div ins(%sums, %counts : !columns, !columns) outs(%empty : !columns) -> !columns
  return %out : !columns
}
