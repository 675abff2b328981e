// Enough tiles that each thread has several results, with every side ragged, in place and with a tail. What
// --wb-offload writes for no chip in particular can be fed back on any.
// RUN: warpbound explain %s --chip sm_90 | FileCheck %s
// RUN: warpbound run %s --chip sm_90 --check --strict --entry with_tail --save y.npy | grep -c 'check passed'
// RUN: warpbound run %s --chip gfx942 --check --strict --entry in_place --args 150x9,9x35,150x35 | grep -c 'check passed'
// RUN: warpbound-opt %s --wb-offload | warpbound run --chip gfx942 --entry with_tail --expect y.npy | grep -c 'expect passed'

// CHECK: a block has a tile of 64 x 64, 8 terms at a time through shared memory, and a thread 4 x 8 in registers
func.func @with_tail(%a: tensor<32x35x17xi32>, %b: tensor<32x17x33xi32>, %c: tensor<32x35x33xi32>) -> tensor<32x35x33xi32> {
  %product = linalg.batch_matmul ins(%a, %b : tensor<32x35x17xi32>, tensor<32x17x33xi32>) outs(%c : tensor<32x35x33xi32>) -> tensor<32x35x33xi32>
  %y = arith.xori %product, %c : tensor<32x35x33xi32>
  return %y : tensor<32x35x33xi32>
}

// CHECK: and a thread {{[48]}} x {{[48]}} in registers
func.func @in_place(%a: memref<?x?xi32>, %b: memref<?x?xi32>, %c: memref<?x?xi32>) {
  linalg.matmul ins(%a, %b : memref<?x?xi32>, memref<?x?xi32>) outs(%c : memref<?x?xi32>)
  return
}
