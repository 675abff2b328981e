// No result shares its buffer with an argument, a constant or another result. A temporary is freed.
// RUN: warpbound-opt %s --wb-offload | FileCheck %s

// CHECK-LABEL: func.func @f(%arg0: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>, f32)
// CHECK-DAG: %[[CONSTANT:.*]] = memref.get_global
// CHECK: %[[SUM:.*]] = memref.alloc
// CHECK: %[[TEMPORARY:.*]] = memref.alloc
// CHECK: memref.copy %arg0, %[[FIRST:[^ ]*]] :
// CHECK: memref.copy %[[CONSTANT]], %[[SECOND:[^ ]*]] :
// CHECK: memref.copy %[[SUM]], %[[FOURTH:[^ ]*]] :
// CHECK-NEXT: memref.dealloc %[[TEMPORARY]] :
// CHECK-NEXT: return %[[FIRST]], %[[SECOND]], %[[SUM]], %[[FOURTH]],
func.func @f(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, f32) {
  %c1 = arith.constant 1 : index
  %constant = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %sum = linalg.add ins(%x, %constant : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %square = linalg.mul ins(%sum, %sum : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %element = tensor.extract %square[%c1] : tensor<4xf32>
  return %x, %constant, %sum, %sum, %element : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, f32
}
