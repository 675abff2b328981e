// Only the interpreter applies a script, so each command warns of one that has left no trace.
// RUN: warpbound run %s --chip sm_80 2>&1 | FileCheck %s
// RUN: warpbound compile %s --chip gfx942 2>&1 | FileCheck %s
// CHECK: unapplied.mlir:{{[0-9]+}}:3: warning: this transform script seems not to have been applied, and is ignored
// CHECK-SAME: warpbound-opt --wb-transform-interpreter
// RUN: warpbound-opt %s --wb-transform-interpreter | warpbound run --chip sm_80 2>&1 | not grep warning

// A script that only tiles leaves mapped loops, and one for nvgpu leaves its ops.
// RUN: grep -v '^ *%launch' %s > tiling.mlir
// RUN: for command in 'run --check' compile 'compile --emit lib -o copy.so' explain; do \
// RUN:   warpbound $command tiling.mlir --chip sm_80 2>&1 | grep -c 'seems not to have been applied' | grep -x 1; done
// RUN: warpbound-opt tiling.mlir --wb-transform-interpreter | warpbound run --chip sm_80 2>&1 | not grep warning
// RUN: warpbound compile %S/../matrix/stock_mma_sync.mlir --chip sm_80 2>&1 | grep -c 'seems not to have been applied'

func.func @copy(%from: memref<8xf32>, %to: memref<8xf32>) {
  linalg.copy ins(%from : memref<8xf32>) outs(%to : memref<8xf32>)
  return
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %copy = transform.structured.match ops{["linalg.copy"]} in %root : (!op) -> !op
    %tile, %loop = transform.structured.tile_using_forall %copy tile_sizes [1] (mapping = [#gpu.block<x>]) : (!op) -> (!op, !op)
    %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.yield
  }
}
