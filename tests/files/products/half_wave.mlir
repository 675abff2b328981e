// A block of 32 threads has a matrix's warp on some chips, and only half of it on others.
// RUN: warpbound run %s --chip gfx1100 | FileCheck %s
// RUN: if warpbound compile %s --chip gfx942 -o code 2> error; then false; fi; FileCheck %s --check-prefix=WIDE < error

// CHECK: min 1.0, max 1.0
func.func @ones(%out: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    // WIDE: half_wave.mlir:[[#@LINE+1]]:{{.*}} needs all 64 lanes of a warp of gfx942, but the block has 32 threads
    %ones = gpu.subgroup_mma_constant_matrix %one : !gpu.mma_matrix<16x16xf32, "COp">
    gpu.subgroup_mma_store_matrix %ones, %out[%c0, %c0] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<16x16xf32>
    gpu.terminator
  }
  return
}
