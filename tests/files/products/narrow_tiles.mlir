// Tiles of B that are 8 wide lie 16 bytes apart, which is less than wmma.load asks for.
// RUN: for chip in sm_70 sm_80 gfx942; do warpbound run %s --chip $chip --args =2,=3,=1 | FileCheck %s; done
// CHECK: argument 2: 32x16xf32 [{{.*}}] min 97.0, max 97.0

!a = !gpu.mma_matrix<32x16xf16, "AOp">
!b = !gpu.mma_matrix<16x8xf16, "BOp">
!c = !gpu.mma_matrix<32x8xf32, "COp">

func.func @multiply(%a: memref<32x16xf16>, %b: memref<16x16xf16>, %c: memref<32x16xf32>) {
  %c0 = arith.constant 0 : index
  scf.forall (%block) in (1) {
    scf.forall (%column) = (0) to (16) step (8) {
      %x = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index} : memref<32x16xf16> -> !a
      %y = gpu.subgroup_mma_load_matrix %b[%c0, %column] {leadDimension = 16 : index} : memref<16x16xf16> -> !b
      %start = gpu.subgroup_mma_load_matrix %c[%c0, %column] {leadDimension = 16 : index} : memref<32x16xf32> -> !c
      %sum = gpu.subgroup_mma_compute %x, %y, %start : !a, !b -> !c
      gpu.subgroup_mma_store_matrix %sum, %c[%c0, %column] {leadDimension = 16 : index} : !c, memref<32x16xf32>
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
