// Ops under a host loop, a branch and a call are offloaded, and a gather sees the whole of its table.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --strict --args 4=1:2:3:4,3,true | FileCheck %s
// RUN: done

// CHECK: argument 0: 4xi32 [1, 2, 3, 4]
// CHECK: result 0: 4xi32 [32, 24, 16, 8]
#same = affine_map<(i) -> (i)>
func.func private @double_and_reverse(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c3 = arith.constant 3 : index
  %doubled = linalg.add ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
  %reversed = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel"]} outs(%doubled : tensor<4xi32>) {
  ^bb0(%unused: i32):
    %i = linalg.index 0 : index
    %mirror = arith.subi %c3, %i : index
    %element = tensor.extract %doubled[%mirror] : tensor<4xi32>
    linalg.yield %element : i32
  } -> tensor<4xi32>
  return %reversed : tensor<4xi32>
}

func.func @f(%x: tensor<4xi32>, %turns: index, %go: i1) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %turn = %c0 to %turns step %c1 iter_args(%current = %x) -> tensor<4xi32> {
    %next = scf.if %go -> tensor<4xi32> {
      %changed = func.call @double_and_reverse(%current) : (tensor<4xi32>) -> tensor<4xi32>
      scf.yield %changed : tensor<4xi32>
    } else {
      scf.yield %current : tensor<4xi32>
    }
    scf.yield %next : tensor<4xi32>
  }
  return %last : tensor<4xi32>
}
