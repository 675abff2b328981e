// In f16, with sums in f32.
!a = tensor<${M}x${K}xf16>
!b = tensor<${K}x${N}xf16>
!sums = tensor<${M}x${N}xf32>
!out = tensor<${M}x${N}xf16>

func.func @matmul(%a: !a, %b: !b) -> !out {
  %zero = arith.constant 0.0 : f32
  %no_sums = tensor.empty() : !sums
  %start = linalg.fill ins(%zero : f32) outs(%no_sums : !sums) -> !sums
  %product = linalg.matmul ins(%a, %b : !a, !b) outs(%start : !sums) -> !sums
  %no_halves = tensor.empty() : !out
  %out = linalg.copy ins(%product : !sums) outs(%no_halves : !out) -> !out
  return %out : !out
}
