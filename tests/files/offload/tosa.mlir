// TOSA comes in through stock's conversion, and is then fused like any linalg.
// RUN: run() { warpbound run %s --chip gfx942 --check --entry "$@" 2>&1; }
// RUN: { run sums --args 2x3=1:2:3:4:5:6,1x3=1:0:-9; run network; } | FileCheck %s --implicit-check-not=warning

// CHECK: launch
// CHECK-NOT: launch
// CHECK: result 0: 2xf32 [4.0, 10.0]
func.func @sums(%x: tensor<?x3xf32>, %bias: tensor<1x3xf32>) -> tensor<?xf32> {
  %biased = tosa.add %x, %bias : (tensor<?x3xf32>, tensor<1x3xf32>) -> tensor<?x3xf32>
  %positive = tosa.clamp %biased {min_val = 0.0 : f32, max_val = 100.0 : f32} : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %sums = tosa.reduce_sum %positive {axis = 1 : i32} : (tensor<?x3xf32>) -> tensor<?x1xf32>
  %shape = tosa.const_shape {values = dense<-1> : tensor<1xindex>} : () -> !tosa.shape<1>
  %flat = tosa.reshape %sums, %shape : (tensor<?x1xf32>, !tosa.shape<1>) -> tensor<?xf32>
  return %flat : tensor<?xf32>
}

// CHECK-COUNT-4: launch
// CHECK-NOT: launch
// CHECK: check passed
func.func @network(%image: tensor<1x8x8x3xf32>, %filters: tensor<4x3x3x3xf32>, %bias: tensor<4xf32>, %weights: tensor<1x4x50xf32>)
    -> tensor<1x16xi32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %features = tosa.conv2d %image, %filters, %bias, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x8x8x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x4xf32>
  %active = tosa.sigmoid %features : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
  %pooled = tosa.avg_pool2d %active, %zero, %zero
      {acc_type = f32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x8x8x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x4xf32>
  %shape = tosa.const_shape {values = dense<[1, 16, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %rows = tosa.reshape %pooled, %shape : (tensor<1x4x4x4xf32>, !tosa.shape<3>) -> tensor<1x16x4xf32>
  %scores = tosa.matmul %rows, %weights, %zero, %zero
      : (tensor<1x16x4xf32>, tensor<1x4x50xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x16x50xf32>
  %best = tosa.argmax %scores {axis = 2 : i32} : (tensor<1x16x50xf32>) -> tensor<1x16xi32>
  return %best : tensor<1x16xi32>
}
