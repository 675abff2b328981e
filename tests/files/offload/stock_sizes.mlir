// Stock's bufferization gets the size of a result wrong where a subscript is constant, gives two results one buffer,
// and trips over empty parts and over the strides of unit dimensions.
// RUN: run() { warpbound run %s --chip sm_90 --check --entry "$@" | grep ^result; }
// RUN: { run kept_dimension --args 1x2=1:2,1x1=10; run two_results --args 2=1:2; run empty_parts --args 2=1:2,3x0=0
// RUN:   run unit_slice --args 1x1x1=7; } | FileCheck %s

// CHECK: 1x1xi32 [26]
// CHECK: 1x1xi32 [13]
func.func @kept_dimension(%x: tensor<1x2xi32>, %start: tensor<1x?xi32>) -> (tensor<1x?xi32>, tensor<1x?xi32>) {
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, 0)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<1x2xi32>) outs(%start : tensor<1x?xi32>) {
  ^bb0(%term: i32, %sum: i32):
    %next = arith.addi %term, %sum : i32
    linalg.yield %next : i32
  } -> tensor<1x?xi32>
  %doubled = linalg.add ins(%sums, %sums : tensor<1x?xi32>, tensor<1x?xi32>) outs(%sums : tensor<1x?xi32>) -> tensor<1x?xi32>
  return %doubled, %sums : tensor<1x?xi32>, tensor<1x?xi32>
}

// CHECK: 2xi32 [4, 8]
#same = affine_map<(i) -> (i)>
func.func @two_results(%x: tensor<2xi32>) -> tensor<2xi32> {
  %doubled = arith.addi %x, %x : tensor<2xi32>
  %y:2 = linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel"]}
      ins(%doubled : tensor<2xi32>) outs(%doubled, %doubled : tensor<2xi32>, tensor<2xi32>) {
  ^bb0(%element: i32, %unused: i32, %also_unused: i32):
    %twice = arith.addi %element, %element : i32
    linalg.yield %twice, %element : i32, i32
  } -> (tensor<2xi32>, tensor<2xi32>)
  return %y#0 : tensor<2xi32>
}

// CHECK: 2xi32 [1, 2]
func.func @empty_parts(%x: tensor<2xi32>, %nothing: tensor<?x0xi32>) -> tensor<2xi32> {
  %flat = tensor.collapse_shape %nothing [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>
  %y = tensor.concat dim(0) %x, %flat : (tensor<2xi32>, tensor<?xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK: 1x1xi32 [7]
func.func @unit_slice(%x: tensor<1x1x1xi32>) -> tensor<1x1xi32> {
  %y = tensor.extract_slice %x[0, 0, 0] [1, 1, 1] [1, 2, 1] : tensor<1x1x1xi32> to tensor<1x1xi32>
  return %y : tensor<1x1xi32>
}
