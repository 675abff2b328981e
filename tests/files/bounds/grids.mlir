// RUN: for mode in declared launches hardware; do
// RUN:   warpbound-opt %s --wb-lower="chip=sm_90 grid-bounds=$mode" | FileCheck %s --check-prefix=${mode^^}
// RUN: done

// DECLARED: ctaid.x range <i32, 0, 4>
// DECLARED: ctaid.x range <i32, 0, 2147483647>
// LAUNCHES: ctaid.x range <i32, 0, 4>
// LAUNCHES: ctaid.x range <i32, 0, 32>
// HARDWARE: ctaid.x range <i32, 0, 2147483647>
// HARDWARE: ctaid.x range <i32, 0, 2147483647>
func.func @f(%m: memref<1xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %bx, %m[%c0] : memref<1xindex>
    gpu.terminator
  }
  %most = arith.minui %n, %c32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %most, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %bx, %m[%c0] : memref<1xindex>
    gpu.terminator
  }
  return
}
