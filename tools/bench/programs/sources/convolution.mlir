// 3 x 3 with no padding, on images of f16 whose channels come last, with sums in f32.
!images = tensor<${B}x${IN}x${IN}x${C}xf16>
!filters = tensor<3x3x${C}x${C}xf16>
!sums = tensor<${B}x${OUT}x${OUT}x${C}xf32>
!out = tensor<${B}x${OUT}x${OUT}x${C}xf16>

func.func @convolution(%images: !images, %filters: !filters) -> !out {
  %zero = arith.constant 0.0 : f32
  %no_sums = tensor.empty() : !sums
  %start = linalg.fill ins(%zero : f32) outs(%no_sums : !sums) -> !sums
  %product = linalg.conv_2d_nhwc_hwcf ins(%images, %filters : !images, !filters) outs(%start : !sums) -> !sums
  %no_halves = tensor.empty() : !out
  %out = linalg.copy ins(%product : !sums) outs(%no_halves : !out) -> !out
  return %out : !out
}
