// RUN: warpbound-opt %s --wb-optimize-indices | FileCheck %s

// Nothing may be added to this region.
// CHECK: in_parallel {{.*[[:space:]] *}}tensor.parallel_insert_slice
module {
  func.func @f(%arg0: tensor<64xf32>) -> tensor<64xf32> {
    %0 = scf.forall (%arg1) in (8) shared_outs(%arg2 = %arg0) -> (tensor<64xf32>) {
      %1 = affine.apply affine_map<(d0) -> (d0 * 8)>(%arg1)
      %2 = tensor.empty() : tensor<8xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %2 into %arg2[%1] [8] [1] : tensor<8xf32> into tensor<64xf32>
      }
    }
    return %0 : tensor<64xf32>
  }
}
