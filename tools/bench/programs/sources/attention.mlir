// softmax(q * k^T / 8) * v for each head, in f16, with sums in f32.
!out = tensor<${B}x${S}x64xf16>
!sums = tensor<${B}x${S}x64xf32>
!keys = tensor<${B}x64x${S}xf16>
!scores = tensor<${B}x${S}x${S}xf32>
!weights = tensor<${B}x${S}x${S}xf16>
!rows = tensor<${B}x${S}xf32>
#all = affine_map<(b, i, j) -> (b, i, j)>
#row = affine_map<(b, i, j) -> (b, i)>

func.func @attention(%q: !out, %k: !out, %v: !out) -> !out {
  %zero = arith.constant 0.0 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32
  %eighths = arith.constant dense<0.125> : !scores
  %no_keys = tensor.empty() : !keys
  %keys = linalg.transpose ins(%k : !out) outs(%no_keys : !keys) permutation = [0, 2, 1]
  %empty = tensor.empty() : !scores
  %no_scores = linalg.fill ins(%zero : f32) outs(%empty : !scores) -> !scores
  %dots = linalg.batch_matmul ins(%q, %keys : !out, !keys) outs(%no_scores : !scores) -> !scores
  %scores = linalg.mul ins(%dots, %eighths : !scores, !scores) outs(%empty : !scores) -> !scores
  %no_rows = tensor.empty() : !rows
  %lowest = linalg.fill ins(%minus_infinity : f32) outs(%no_rows : !rows) -> !rows
  %maxima = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%scores : !scores) outs(%lowest : !rows) {
  ^bb0(%a: f32, %so_far: f32):
    %larger = arith.maximumf %a, %so_far : f32
    linalg.yield %larger : f32
  } -> !rows
  %powers = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scores, %maxima : !scores, !rows) outs(%empty : !scores) {
  ^bb0(%a: f32, %maximum: f32, %unused: f32):
    %below = arith.subf %a, %maximum : f32
    %power = math.exp %below : f32
    linalg.yield %power : f32
  } -> !scores
  %zeros = linalg.fill ins(%zero : f32) outs(%no_rows : !rows) -> !rows
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%powers : !scores) outs(%zeros : !rows) {
  ^bb0(%power: f32, %so_far: f32):
    %sum = arith.addf %power, %so_far : f32
    linalg.yield %sum : f32
  } -> !rows
  %no_weights = tensor.empty() : !weights
  %weights = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%powers, %sums : !scores, !rows) outs(%no_weights : !weights) {
  ^bb0(%power: f32, %sum: f32, %unused: f16):
    %share = arith.divf %power, %sum : f32
    %narrow = arith.truncf %share : f32 to f16
    linalg.yield %narrow : f16
  } -> !weights
  %no_sums = tensor.empty() : !sums
  %start = linalg.fill ins(%zero : f32) outs(%no_sums : !sums) -> !sums
  %product = linalg.batch_matmul ins(%weights, %v : !weights, !out) outs(%start : !sums) -> !sums
  %no_halves = tensor.empty() : !out
  %out = linalg.copy ins(%product : !sums) outs(%no_halves : !out) -> !out
  return %out : !out
}
