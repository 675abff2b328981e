// A product on tensors that a script tiles for blocks, warps and k, with short tiles at every edge.
// RUN: sed -n '/^module attributes/,$p' %s > script.mlir
// RUN: sed '/^module attributes/,$d' %s | warpbound-opt --transform-preload-library=transform-library-paths=script.mlir \
// RUN:   --wb-transform-interpreter --one-shot-bufferize='bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map' \
// RUN:   --canonicalize --cse --canonicalize > tiled.mlir
// RUN: for chip in sm_80 gfx942 gfx1100; do warpbound run tiled.mlir --chip $chip --check --strict | grep -c 'agree with the sequential'; done
// RUN: warpbound explain tiled.mlir --chip sm_80 | FileCheck %s

// CHECK: linalg.matmul of ?x?x?: mma.sync {{.*}}; the sums stay in registers through the loop around it
func.func @matmul(%a: tensor<70x40xf16>, %b: tensor<40x50xf16>, %c: tensor<70x50xf32>) -> tensor<70x50xf32> {
  %product = linalg.matmul ins(%a, %b : tensor<70x40xf16>, tensor<40x50xf16>) outs(%c : tensor<70x50xf32>) -> tensor<70x50xf32>
  return %product : tensor<70x50xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %of_block, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [64, 32]
        (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %of_warp, %warps = transform.structured.tile_using_forall %of_block tile_sizes [32, 16]
        (mapping = [#gpu.warp<linear_dim_1>, #gpu.warp<linear_dim_0>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %of_turn, %turns = transform.structured.tile_using_for %of_warp tile_sizes [0, 0, 32] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
