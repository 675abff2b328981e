// Code for warps of 32 runs where the chip has those. With 64 lanes it is refused, or stops, and never mixes two matrices.
// RUN: warpbound run %s --chip gfx1100 --args =0 | FileCheck %s
// RUN: fails() { if warpbound $@ > out 2> error; then false; fi; }
// RUN: fails run %s --chip gfx942; FileCheck %s --check-prefix=MIXED < error
// RUN: sed 's/x = %c64/x = %c32/' %s > half.mlir
// RUN: fails compile half.mlir --chip gfx942; FileCheck %s --check-prefix=HALF < error
// RUN: sed 's/floordiv 32/floordiv 64/' %s | warpbound run --chip gfx942 --args =0 | FileCheck %s --check-prefix=WHOLE

// CHECK: min 1.0, max 1.0
// WHOLE: min 0.0, max 1.0, mean 0.5
!matrix = !gpu.mma_matrix<16x16xf32, "COp">
func.func @ones(%out: memref<32x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %row = affine.apply affine_map<(thread) -> (thread floordiv 32 * 16)>(%tx)
    // HALF: half.mlir:[[#@LINE+1]]:{{.*}} needs all 64 lanes of a warp of gfx942, but the block has 32 threads
    %ones = gpu.subgroup_mma_constant_matrix %one : !matrix
    // MIXED: half_wave.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}}thread (32, 0, 0)
    gpu.subgroup_mma_store_matrix %ones, %out[%row, %c0] {leadDimension = 16 : index} : !matrix, memref<32x16xf32>
    gpu.terminator
  }
  return
}
