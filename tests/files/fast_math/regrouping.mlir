// A sum that an affine.for carries keeps its order, unless fast math is on.
// RUN: not warpbound compile %s --chip sm_90 2> error
// RUN: grep -c "no GPU code" error
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --fast-math --check --args=5000=0.5 | FileCheck %s
// RUN: done
// CHECK: launch sum_kernel
// CHECK: result 0: f32 2500.0

// RUN: warpbound-opt %s --wb-offload=fast-math | grep -c gpu.block
// RUN: echo 'module attributes {transform.with_named_sequence} {
// RUN:   transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
// RUN:     transform.wb.offload %root {fast_math} : (!transform.any_op) -> !transform.any_op
// RUN:     transform.yield } }' > script.mlir
// RUN: warpbound-opt %s --transform-preload-library=transform-library-paths=script.mlir --transform-interpreter \
// RUN:   | grep -c gpu.block
func.func @sum(%m: memref<5000xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %total = affine.for %i = 0 to 5000 iter_args(%sum = %zero) -> f32 {
    %x = affine.load %m[%i] : memref<5000xf32>
    %next = arith.addf %sum, %x : f32
    affine.yield %next : f32
  }
  return %total : f32
}
