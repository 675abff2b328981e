!in = tensor<${M}x${N}xf32>
!out = tensor<${N}x${M}xf32>

func.func @transpose(%x: !in) -> !out {
  %empty = tensor.empty() : !out
  %out = linalg.transpose ins(%x : !in) outs(%empty : !out) permutation = [1, 0]
  return %out : !out
}
