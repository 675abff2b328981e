// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --args =1,=1,=0 | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// CHECK: argument 0: {{.*}}59049
// CHECK: argument 1: {{.*}}1024.0
// CHECK: argument 2: {{.*}}20.0
func.func @f(%integer: memref<1xi32>, %float: memref<1xf32>, %sum: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3 : i32
  scf.forall (%i) in (10) {
    %a = memref.atomic_rmw muli %three, %integer[%c0] : (i32, memref<1xi32>) -> i32
    %b = memref.atomic_rmw mulf %two, %float[%c0] : (f32, memref<1xf32>) -> f32
    %c = memref.generic_atomic_rmw %sum[%c0] : memref<1xf32> {
    ^bb0(%old: f32):
      %new = arith.addf %old, %two : f32
      memref.atomic_yield %new : f32
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
