// Only a tensor's buffer is freed, and only when nothing can still use it. A module in a module is offloaded too.
// RUN: warpbound-opt %s --wb-offload --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=dealloc \
// RUN:   --implicit-check-not=memref.copy --implicit-check-not=tensor

// CHECK-LABEL: func.func @inner(%arg0: memref<4xf32>) -> memref<4xf32>
module @outer {
  module @inside {
    func.func @inner(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = linalg.add ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }
  }
}

// -----

func.func private @double(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.add ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @calls
// CHECK: %[[FIRST:.*]] = call @double
// CHECK: %[[SECOND:.*]] = call @double
// CHECK: memref.dealloc %[[FIRST]] :
// CHECK: return %[[SECOND]] :
func.func @calls(%x: tensor<4xf32>, %number: f32) -> tensor<4xf32> {
  %own = memref.alloc() : memref<f32>
  memref.store %number, %own[] : memref<f32>
  %twice = call @double(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %again = call @double(%twice) : (tensor<4xf32>) -> tensor<4xf32>
  return %again : tensor<4xf32>
}

// -----

// CHECK-LABEL: func.func @still_running
func.func @still_running(%x: tensor<4xf32>, %out: memref<f32>) -> !gpu.async.token {
  %c1 = arith.constant 1 : index
  %y = linalg.add ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %token = gpu.launch async blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %element = tensor.extract %y[%c1] : tensor<4xf32>
    memref.store %element, %out[] : memref<f32>
    gpu.terminator
  }
  return %token : !gpu.async.token
}

// -----

// expected-error @+1 {{has no row-major buffer}}
func.func @unranked(%x: tensor<*xf32>) -> tensor<*xf32> {
  return %x : tensor<*xf32>
}
