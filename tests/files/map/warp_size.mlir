// RUN: warpbound-opt %s --wb-map-forall --gpu-kernel-outlining -o mapped.mlir
// RUN: warpbound-opt mapped.mlir --wb-lower=chip=gfx1100 -o /dev/null
// RUN: not warpbound-opt mapped.mlir --wb-lower=chip=gfx942 2>&1 | FileCheck %s

// CHECK: error: this code relies on warp size 32, but gfx942 has 64
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%w) in (2) {
    memref.store %one, %m[%w] : memref<4096xi32>
  } {mapping = [#gpu.warp<x>]}
  return
}
