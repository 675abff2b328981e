// What `wmma` cannot do with `gpu.subgroup_mma_*` is done all the same, on both vendors.
// RUN: for chip in sm_70 sm_80 gfx942 gfx1100 gfx1200; do \
// RUN:   warpbound run %s --entry extended --chip $chip --args =3,=0 | FileCheck %s --check-prefix=EXTENDED; \
// RUN:   warpbound run %s --entry in_vectors --chip $chip --args =2,=0 | FileCheck %s --check-prefix=VECTORS; \
// RUN:   warpbound run %s --entry one_lane --chip $chip --args =1,=0 | FileCheck %s --check-prefix=ONE; done
// RUN: refused() { if sed "$1" %s | warpbound compile --chip $2 -o code 2> error; then false; else grep -c "$3" error; fi; }
// RUN: refused 's/%factor\[%c1\]/%factor[%c7]/' gfx942 'each of 64 lanes has 4 elements of .*, and so no element 7'
// RUN: refused 's/%factor\[%c1\]/%factor[%c1, %c1]/' sm_80 'by its last index'
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!halves = !gpu.mma_matrix<16x16xf16, "COp">
!singles = !gpu.mma_matrix<16x16xf32, "COp">

// -(3 * 3 * 16) / 3, negated, and at least 3.
// EXTENDED: argument 1: 16x16xf32 {{.*}} min 48.0, max 48.0
func.func @extended(%in: memref<16x16xf16>, %out: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f16
  %minus_three = arith.constant -3.0 : f16
  scf.forall (%warp) in (1) {
    %a = gpu.subgroup_mma_constant_matrix %minus_three : !a
    %b = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !b
    %threes = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 0 : index} : memref<16x16xf16> -> !halves
    %zeros = gpu.subgroup_mma_constant_matrix %zero : !halves
    %product = gpu.subgroup_mma_compute %a, %b, %zeros : !a, !b -> !halves
    %third = gpu.subgroup_mma_elementwise divf %product, %threes : (!halves, !halves) -> !halves
    %positive = gpu.subgroup_mma_elementwise negatef %third : (!halves) -> !halves
    %larger = gpu.subgroup_mma_elementwise maxf %positive, %threes : (!halves, !halves) -> !halves
    %wide = gpu.subgroup_mma_elementwise extf %larger : (!halves) -> !singles
    gpu.subgroup_mma_store_matrix %wide, %out[%c0, %c0] {leadDimension = 16 : index} : !singles, memref<16x16xf32>
  } {mapping = [#gpu.warp<x>]}
  return
}

// A matrix goes through the second half of a shared buffer of vectors, with no barrier of the user's.
// VECTORS: argument 1: 16x16xf32 {{.*}} min 2.0, max 2.0
!quads = memref<32x4xvector<4xf32>, #gpu.address_space<workgroup>>
func.func @in_vectors(%in: memref<16x16xf32>, %out: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  scf.forall (%warp) in (1) {
    %quads = memref.alloc() : !quads
    %given = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !singles
    gpu.subgroup_mma_store_matrix %given, %quads[%c16, %c0] {leadDimension = 16 : index} : !singles, !quads
    %again = gpu.subgroup_mma_load_matrix %quads[%c16, %c0] {leadDimension = 16 : index, transpose} : !quads -> !singles
    gpu.subgroup_mma_store_matrix %again, %out[%c0, %c0] {leadDimension = 16 : index} : !singles, memref<16x16xf32>
  } {mapping = [#gpu.warp<x>]}
  return
}

// One lane alone doubles an element of A, of which some chips' instructions want copies. That adds 1 to a row of sums.
// ONE: argument 1: 16x16xf32 {{.*}} min 16.0, max 17.0, mean 16.0625
func.func @one_lane(%in: memref<16x16xf16>, %out: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %zero = arith.constant 0.0 : f32
  scf.forall (%warp) in (1) {
    %factor = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !a
    %b = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !b
    %lane = gpu.lane_id
    %is_chosen = arith.cmpi eq, %lane, %c7 : index
    %a = scf.if %is_chosen -> !a {
      %own = gpu.subgroup_mma_extract_thread_local %factor[%c1] : !a -> f16
      %twice = arith.addf %own, %own : f16
      %changed = gpu.subgroup_mma_insert_thread_local %twice, %factor[%c1] : f16, !a -> !a
      scf.yield %changed : !a
    } else {
      scf.yield %factor : !a
    }
    %zeros = gpu.subgroup_mma_constant_matrix %zero : !singles
    %product = gpu.subgroup_mma_compute %a, %b, %zeros : !a, !b -> !singles
    gpu.subgroup_mma_store_matrix %product, %out[%c0, %c0] {leadDimension = 16 : index} : !singles, memref<16x16xf32>
  } {mapping = [#gpu.warp<x>]}
  return
}
