// wmma.mma must name the order in which each factor was loaded, even if the source's product does not.
// RUN: warpbound-opt %s --wb-lower=chip=sm_80 > lowered.mlir
// RUN: warpbound compile %s --chip sm_80 | grep -c 'wmma.mma.sync.aligned.col.row'
// RUN: for chip in sm_70 sm_80 gfx1200; do warpbound run %s --chip $chip --args =1,=1,=0 | FileCheck %s; done
// CHECK: argument 2: 16x16xf32 [{{.*}}] min 64.0, max 64.0

// A product that names another order is a fault, whether its factor comes straight from a load or through a loop.
// RUN: sed '/wmma.mma/s/layoutA = #nvvm.mma_layout<col>/layoutA = #nvvm.mma_layout<row>/' lowered.mlir > a.mlir
// RUN: not warpbound run a.mlir --chip sm_80 2>&1 | FileCheck %s --check-prefix=A
// A: a.mlir:{{[0-9]+}}:{{[0-9]+}}: error: this wmma.mma takes A in another layout than that of its wmma.load, which is 'col'
// RUN: sed '/wmma.mma/s/layoutB = #nvvm.mma_layout<row>/layoutB = #nvvm.mma_layout<col>/' lowered.mlir > b.mlir
// RUN: not warpbound run b.mlir --chip sm_80 2>&1 | FileCheck %s --check-prefix=B
// B: error: this wmma.mma takes B in another layout than that of its wmma.load, which is 'row'

// If the loop hands on A in both orders, no wmma.mma is right.
// RUN: sed '/%next_x =/s/, transpose//' %s > both.mlir
// RUN: warpbound compile both.mlir --chip sm_80 | not grep wmma
// RUN: warpbound run both.mlir --chip sm_80 --args =1,=1,=0 | FileCheck %s

!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">

func.func @multiply(%a: memref<80x16xf16>, %b: memref<64x16xf16>, %c: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %start = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !c
    %first_x = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<80x16xf16> -> !a
    %sum, %last_x = scf.for %k = %c0 to %c64 step %c16 iter_args(%partial = %start, %x = %first_x) -> (!c, !a) {
      %next_k = arith.addi %k, %c16 : index
      %next_x = gpu.subgroup_mma_load_matrix %a[%next_k, %c0] {leadDimension = 16 : index, transpose} : memref<80x16xf16> -> !a
      %y = gpu.subgroup_mma_load_matrix %b[%k, %c0] {leadDimension = 16 : index} : memref<64x16xf16> -> !b
      %next = gpu.subgroup_mma_compute %x, %y, %partial {b_transpose} : !a, !b -> !c
      scf.yield %next, %next_x : !c, !a
    }
    gpu.subgroup_mma_store_matrix %sum, %c[%c0, %c0] {leadDimension = 16 : index} : !c, memref<16x16xf32>
    gpu.terminator
  }
  return
}
