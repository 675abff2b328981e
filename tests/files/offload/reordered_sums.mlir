// A million tenths sum to 100958 in order, and far more exactly in a tree. A check allows for that, but not for an
// element beside it that is wrong by less than that gap.
// RUN: run() { warpbound run %s --chip sm_90 --offload --check --entry "$@" 2>&1; }
// RUN: run tenths | FileCheck %s
// RUN: run mapped --args 0 | FileCheck %s --check-prefix=MAPPED
// RUN: ! run tenths --tolerance 1e-5 > out; FileCheck %s --check-prefix=EXACT < out
// RUN: ! run mapped --args 20 > out; FileCheck %s --check-prefix=WRONG < out

// CHECK: result 0: f32 {{(10000[01]|99999)\.}}
// CHECK: check passed
// EXACT: error: {{.*}}100958
func.func @tenths() -> tensor<f32> {
  %tenths = arith.constant dense<0.1> : tensor<1000000xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%tenths : tensor<1000000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// The second combiner is not associative, and so comes out wrong by a multiple of %fault.
// MAPPED: check passed
// WRONG: error: {{.*}}[1]
func.func @mapped(%fault: f32) -> memref<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %count = arith.constant 1000000 : index
  %zero = arith.constant 0.0 : f32
  %tenth = arith.constant 0.1 : f32
  %sums = memref.alloc() : memref<2xf32>
  scf.forall (%block) in (1) {
    %sum = scf.parallel (%i) = (%c0) to (%count) step (%c1) init (%zero) -> f32 {
      scf.reduce(%tenth : f32) {
      ^bb0(%a: f32, %b: f32):
        %both = arith.addf %a, %b : f32
        scf.reduce.return %both : f32
      }
    }
    %ten = arith.constant 10.0 : f32
    %term = arith.mulf %fault, %ten : f32
    %error = scf.parallel (%i) = (%c0) to (%c2) step (%c1) init (%zero) -> f32 {
      scf.reduce(%term : f32) {
      ^bb0(%a: f32, %b: f32):
        %gap = arith.subf %a, %b : f32
        scf.reduce.return %gap : f32
      }
    }
    %other = arith.addf %sum, %error : f32
    memref.store %sum, %sums[%c0] : memref<2xf32>
    memref.store %other, %sums[%c1] : memref<2xf32>
  } {mapping = [#gpu.block<x>]}
  return %sums : memref<2xf32>
}
