// Padded convolutions of 16-bit images in both layouts. With the channels last, a thread's piece of the image is one
// wide load behind one test.
// RUN: warpbound run %s --entry channels_first --chip sm_90 --check --strict | grep -c 'check passed'
// RUN: warpbound run %s --entry channels_first --chip gfx1100 --check --strict | grep -c 'check passed'
// RUN: warpbound run %s --entry channels_last --chip gfx942 --check --strict | grep -c 'check passed'
// RUN: warpbound run %s --entry channels_last --chip sm_80 --check --strict --profile | FileCheck %s

// CHECK-NOT: global load {{ *[248] }}
// CHECK: check passed

func.func @channels_first(%image: tensor<2x8x13x13xf16>, %filters: tensor<20x8x3x3xf16>, %bias: tensor<20xf32>) -> tensor<2x20x7x7xf32> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %image low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^pad(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %zero : f16
  } : tensor<2x8x13x13xf16> to tensor<2x8x15x15xf16>
  %room = tensor.empty() : tensor<2x20x7x7xf32>
  %start = linalg.broadcast ins(%bias : tensor<20xf32>) outs(%room : tensor<2x20x7x7xf32>) dimensions = [0, 2, 3]
  %y = linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}
    ins(%padded, %filters : tensor<2x8x15x15xf16>, tensor<20x8x3x3xf16>) outs(%start : tensor<2x20x7x7xf32>) -> tensor<2x20x7x7xf32>
  return %y : tensor<2x20x7x7xf32>
}

func.func @channels_last(%image: tensor<1x9x9x16xf16>, %filters: tensor<3x3x16x24xf16>) -> tensor<1x9x9x24xf32> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^pad(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %zero : f16
  } : tensor<1x9x9x16xf16> to tensor<1x11x11x16xf16>
  %zeros = arith.constant dense<0.0> : tensor<1x9x9x24xf32>
  %y = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}
    ins(%padded, %filters : tensor<1x11x11x16xf16>, tensor<3x3x16x24xf16>) outs(%zeros : tensor<1x9x9x24xf32>) -> tensor<1x9x9x24xf32>
  return %y : tensor<1x9x9x24xf32>
}
