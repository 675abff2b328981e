// A block copies its tiles to shared memory on each turn, and its warps multiply them. The mapper's barriers
// must order the copies, the products, and the threads that read the sums at the end.
// RUN: for chip in sm_80 gfx942 gfx1200; do warpbound run %s --chip $chip --check --strict | grep -c 'agree with the sequential'; done
// RUN: warpbound explain %s --chip sm_80 | FileCheck %s

// CHECK: linalg.matmul of 16x16x16: mma.sync
// CHECK: block barrier {{.*}} write after read, across loop turns
// CHECK-COUNT-2: block barrier {{.*}} read after write
!a = memref<32x16xf16, #gpu.address_space<workgroup>>
!b = memref<32x16xf16, #gpu.address_space<workgroup>>
!c = memref<32x32xf32, #gpu.address_space<workgroup>>
!factor = memref<16x16xf16, strided<[16, 1], offset: ?>, #gpu.address_space<workgroup>>
!sums = memref<16x16xf32, strided<[32, 1], offset: ?>, #gpu.address_space<workgroup>>
#start = affine_map<(warp) -> (warp * 16)>
#by_rows = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]

func.func @staged(%a: memref<32x48xf16>, %b: memref<32x48xf16>, %c: memref<32x32xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c48 = arith.constant 48 : index
  %zero = arith.constant 0.0 : f32
  scf.forall (%block) in (1) {
    %left = memref.alloc() : !a
    %right = memref.alloc() : !b
    %sums = memref.alloc() : !c
    linalg.fill ins(%zero : f32) outs(%sums : !c)
    scf.for %k = %c0 to %c48 step %c16 {
      scf.forall (%i, %j) in (32, 16) {
        %term = arith.addi %k, %j : index
        %x = memref.load %a[%i, %term] : memref<32x48xf16>
        %y = memref.load %b[%i, %term] : memref<32x48xf16>
        memref.store %x, %left[%i, %j] : !a
        memref.store %y, %right[%i, %j] : !b
      } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
      scf.forall (%wy, %wx) in (2, 2) {
        %row = affine.apply #start(%wy)
        %column = affine.apply #start(%wx)
        %x = memref.subview %left[%row, 0] [16, 16] [1, 1] : !a to !factor
        %y = memref.subview %right[%column, 0] [16, 16] [1, 1] : !b to !factor
        %z = memref.subview %sums[%row, %column] [16, 16] [1, 1] : !c to !sums
        linalg.matmul indexing_maps = #by_rows ins(%x, %y : !factor, !factor) outs(%z : !sums)
      } {mapping = [#gpu.warp<linear_dim_1>, #gpu.warp<linear_dim_0>]}
    }
    scf.forall (%i, %j) in (32, 32) {
      %sum = memref.load %sums[%j, %i] : !c
      memref.store %sum, %c[%i, %j] : memref<32x32xf32>
    } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  } {mapping = [#gpu.block<x>]}
  return
}
