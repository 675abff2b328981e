// The weights of an offloaded program are an argument of its kernel, and no part of the code.
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json | FileCheck %s
// RUN: warpbound compile %s --chip sm_90 | not grep '^[.a-z ]*\.global'
// RUN: grep -q '"contents": "01000000020000000300000004000000"' launch.json

// CHECK: .entry scaled_kernel
func.func @scaled(%x: tensor<4xi32>) -> tensor<4xi32> {
  %weights = arith.constant dense_resource<weights> : tensor<4xi32>
  %product = arith.muli %x, %weights : tensor<4xi32>
  return %product : tensor<4xi32>
}

{-#
  dialect_resources: { builtin: { weights: "0x0400000001000000020000000300000004000000" } }
#-}
