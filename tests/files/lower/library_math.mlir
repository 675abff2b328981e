// RUN: warpbound compile %s --chip gfx942 --emit mlir | FileCheck %s
// RUN: warpbound run %s --chip sm_90 --args =-3,-3 | FileCheck %s --check-prefix=PRINTS

// AMD's back end has no tanh, and its powi is wrong below zero.
// CHECK-DAG: llvm.call @__ocml_tanh_f32
// CHECK-DAG: llvm.call @__ocml_pown_f32
// PRINTS: -3 1 -0.99
func.func @f(%m: memref<1xf32>, %n: i8) {
  scf.forall (%i) in (1) {
    %x = memref.load %m[%i] : memref<1xf32>
    %y = math.tanh %x : f32
    %two = arith.constant 2 : i32
    %zero = arith.constant 0.0 : f32
    %yes = arith.constant true
    %clamped = math.clampf %y to [%x, %zero] : f32
    gpu.printf "%d %d %f\n", %n, %yes, %clamped : i8, i1, f32
    %is_positive = arith.cmpf ogt, %x, %zero : f32
    scf.if %is_positive {
      %square = math.fpowi %y, %two : f32, i32
      memref.store %square, %m[%i] : memref<1xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
