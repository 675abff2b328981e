// RUN: warpbound-opt %s --wb-offload --verify-diagnostics

func.func @f(%filters: tensor<2x3x3x5xf32>, %room: tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32> {
  // expected-error @+1 {{a Winograd transform cannot be offloaded}}
  %y = linalg.winograd_filter_transform fmr(F_4_3) ins(%filters : tensor<2x3x3x5xf32>) outs(%room : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
  return %y : tensor<6x6x5x2xf32>
}
