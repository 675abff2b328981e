!t = tensor<${M}x${N}xf32>

func.func @sum(%x: !t) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<f32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %out = linalg.reduce { arith.addf } ins(%x : !t) outs(%start : tensor<f32>) dimensions = [0, 1]
  return %out : tensor<f32>
}
