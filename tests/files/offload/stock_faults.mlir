// Programs that stock's bufferization gets wrong or refuses, and one that fusing must not reorder.
// RUN: run() { warpbound run %s --chip sm_90 --check --entry "$@" 2> /dev/null | grep ^result; }
// RUN: { run diagonal --args 2x2=1:2:3:4,2=8:9; run fibonacci --args =1,=1
// RUN:   run overwritten --args =1,=7; run arithmetic --args 2=1:2; } | FileCheck %s

#same = affine_map<(i) -> (i)>

// CHECK: 2x2xi32 [8, 2, 3, 9]
func.func @diagonal(%square: tensor<2x2xi32>, %values: tensor<2xi32>) -> tensor<2x2xi32> {
  %set = linalg.generic {indexing_maps = [#same, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%values : tensor<2xi32>) outs(%square : tensor<2x2xi32>) {
  ^bb0(%value: i32, %old: i32):
    linalg.yield %value : i32
  } -> tensor<2x2xi32>
  return %set : tensor<2x2xi32>
}

// CHECK: 2xi32 [8, 8]
func.func @fibonacci(%first: tensor<2xi32>, %second: tensor<2xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %empty = tensor.empty() : tensor<2xi32>
  cf.br ^turn(%first, %second, %c0 : tensor<2xi32>, tensor<2xi32>, index)
^turn(%older: tensor<2xi32>, %newer: tensor<2xi32>, %count: index):
  %sum = linalg.add ins(%older, %newer : tensor<2xi32>, tensor<2xi32>) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
  %next = arith.addi %count, %c1 : index
  %again = arith.cmpi slt, %next, %c4 : index
  cf.cond_br %again, ^turn(%newer, %sum, %next : tensor<2xi32>, tensor<2xi32>, index), ^end
^end:
  return %sum : tensor<2xi32>
}

// CHECK: 2xi32 [4, 4]
func.func @overwritten(%buffer: memref<2xi32>, %other: tensor<2xi32>) -> tensor<2xi32> {
  %before = bufferization.to_tensor %buffer restrict writable : memref<2xi32> to tensor<2xi32>
  %twice = arith.addi %before, %before : tensor<2xi32>
  bufferization.materialize_in_destination %other in writable %buffer : (tensor<2xi32>, memref<2xi32>) -> ()
  %square = arith.muli %twice, %twice : tensor<2xi32>
  return %square : tensor<2xi32>
}

// CHECK: 2xi32 [8, 16]
func.func @arithmetic(%start: tensor<2xi32>) -> tensor<2xi32> {
  %last = affine.for %turn = 0 to 3 iter_args(%current = %start) -> tensor<2xi32> {
    %doubled = arith.addi %current, %current : tensor<2xi32>
    affine.yield %doubled : tensor<2xi32>
  }
  return %last : tensor<2xi32>
}
