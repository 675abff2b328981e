// The ops that stock cannot bufferize. Both sides of a check share their rewrites, so only these numbers judge them.
// RUN: run() { warpbound run %s --chip sm_90 --check --strict --entry "$@" 2> /dev/null | grep ^result; }
// RUN: { run pack --args 2x3=1:2:3:4:5:6; run unpack --args 3x1x2=1:2:3:4:5:6; run bitcast --args 2=1:-2
// RUN:   run gather --args 3x2=1:2:3:4:5:6,2x1=2:0; run scatter --args 2x1x2=7:8:9:10,3x2=1:2:3:4:5:6,2x1=2:0; } | FileCheck %s

// Tiles of 1 x 2, a column of tiles at a time, from the second column of tiles on.
// CHECK: 2x2xi32 [3, 9, 6, 9]
func.func @pack(%x: tensor<?x3xi32>) -> tensor<2x2xi32> {
  %nine = arith.constant 9 : i32
  %room = tensor.empty() : tensor<2x2x2x1xi32>
  %packed = linalg.pack %x padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 1]
      into %room : tensor<?x3xi32> -> tensor<2x2x2x1xi32>
  %last = tensor.extract_slice %packed[1, 0, 0, 0] [1, 2, 2, 1] [1, 1, 1, 1] : tensor<2x2x2x1xi32> to tensor<2x2xi32>
  return %last : tensor<2x2xi32>
}

// CHECK: 2x3xi32 [1, 3, 5, 2, 4, 6]
func.func @unpack(%x: tensor<3x1x2xi32>) -> tensor<2x3xi32> {
  %room = tensor.empty() : tensor<2x3xi32>
  %y = linalg.unpack %x outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %room : tensor<3x1x2xi32> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK: 2xi32 [1065353216, -1073741824]
func.func @bitcast(%x: tensor<?xf32>) -> tensor<?xi32> {
  %unsigned = tensor.bitcast %x : tensor<?xf32> to tensor<?xui32>
  %y = tensor.bitcast %unsigned : tensor<?xui32> to tensor<?xi32>
  return %y : tensor<?xi32>
}

// CHECK: 2x2xi32 [5, 6, 1, 2]
func.func @gather(%x: tensor<3x2xi32>, %rows: tensor<?x1xi32>) -> tensor<?x2xi32> {
  %y = tensor.gather %x[%rows] gather_dims([0]) : (tensor<3x2xi32>, tensor<?x1xi32>) -> tensor<?x2xi32>
  return %y : tensor<?x2xi32>
}

// CHECK: 3x2xi32 [9, 10, 3, 4, 7, 8]
func.func @scatter(%slices: tensor<2x1x2xi32>, %x: tensor<3x2xi32>, %rows: tensor<2x1xindex>) -> tensor<3x2xi32> {
  %y = tensor.scatter %slices into %x[%rows] scatter_dims([0]) unique
      : (tensor<2x1x2xi32>, tensor<3x2xi32>, tensor<2x1xindex>) -> tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}
