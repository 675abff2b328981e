// MLIR's verifier does not survive this op, so it is refused before that runs.
// RUN: not warpbound run %s --chip sm_90 2>&1 | FileCheck %s

func.func @f(%x: tensor<f32>) -> tensor<f32> {
  // CHECK: [[@LINE+1]]:8: error: MLIR cannot handle a linalg.transpose of rank 0: use linalg.copy
  %y = linalg.transpose ins(%x : tensor<f32>) outs(%x : tensor<f32>) permutation = []
  return %y : tensor<f32>
}
