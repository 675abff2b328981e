// RUN: warpbound run %s --chip sm_90 --check --args =100,=3 | FileCheck %s
// RUN: warpbound compile %s --chip gfx942 -o code

// CHECK: argument 1: 4xi32 [192, 192, 192, 192]
func.func @main(%arg0: memref<4xi32>, %arg1: memref<4xi32>) {
  scf.forall (%arg2) in (4) {
    %0 = memref.load %arg0[%arg2] : memref<4xi32>
    %1 = memref.generic_atomic_rmw %arg1[%arg2] : memref<4xi32> {
    ^bb0(%arg3: i32):
      %2 = scf.while (%arg4 = %arg3) : (i32) -> i32 {
        %3 = arith.cmpi slt, %arg4, %0 : i32
        scf.condition(%3) %arg4 : i32
      } do {
      ^bb0(%arg4: i32):
        %3 = arith.addi %arg4, %arg4 : i32
        scf.yield %3 : i32
      }
      memref.atomic_yield %2 : i32
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
