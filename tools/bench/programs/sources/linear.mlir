// max(x * w + bias, 0), in f32.
!x = tensor<${M}x${K}xf32>
!w = tensor<${K}x${N}xf32>
!bias = tensor<${N}xf32>
!out = tensor<${M}x${N}xf32>
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @linear(%x: !x, %w: !w, %bias: !bias) -> !out {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !out
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !out) -> !out
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !out) -> !out
  %out = linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : !out, !bias) outs(%empty : !out) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %sum = arith.addf %a, %b : f32
    %positive = arith.maximumf %sum, %zero : f32
    linalg.yield %positive : f32
  } -> !out
  return %out : !out
}
