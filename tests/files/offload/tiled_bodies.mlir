// Contractions that are no plain product keep their bodies, and their order of terms.
// RUN: warpbound explain %s --chip gfx942 | grep -c 'a block has a tile .* in registers' | grep -x 2
// RUN: warpbound run %s --chip sm_90 --entry best_path --check --strict | grep -c 'check passed'
// RUN: warpbound run %s --chip gfx942 --entry zero_points --check --strict --args 37x70,70x20,3,-2,37x20 | grep -c 'check passed'

#left = affine_map<(m, n, k) -> (m, k)>
#right = affine_map<(m, n, k) -> (n, k)>
#result = affine_map<(m, n, k) -> (m, n)>

// The greatest sum of two steps, and the first term that has it.
func.func @best_path(%a: tensor<19x45xi8>, %b: tensor<70x45xi8>) -> (tensor<19x70xi8>, tensor<19x70xindex>) {
  %least = arith.constant dense<-128> : tensor<19x70xi8>
  %first = arith.constant dense<0> : tensor<19x70xindex>
  %best:2 = linalg.generic {indexing_maps = [#left, #right, #result, #result], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<19x45xi8>, tensor<70x45xi8>) outs(%least, %first : tensor<19x70xi8>, tensor<19x70xindex>) {
  ^term(%x: i8, %y: i8, %greatest: i8, %where: index):
    %sum = arith.addi %x, %y : i8
    %k = linalg.index 2 : index
    %is_greater = arith.cmpi sgt, %sum, %greatest : i8
    %value = arith.select %is_greater, %sum, %greatest : i8
    %position = arith.select %is_greater, %k, %where : index
    linalg.yield %value, %position : i8, index
  } -> (tensor<19x70xi8>, tensor<19x70xindex>)
  return %best#0, %best#1 : tensor<19x70xi8>, tensor<19x70xindex>
}

func.func @zero_points(%a: memref<?x?xi8>, %b: memref<?x?xi8>, %of_a: i32, %of_b: i32, %c: memref<?x?xi32>) {
  linalg.quantized_matmul ins(%a, %b, %of_a, %of_b : memref<?x?xi8>, memref<?x?xi8>, i32, i32) outs(%c : memref<?x?xi32>)
  return
}
