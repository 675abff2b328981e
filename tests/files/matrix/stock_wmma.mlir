// A program for stock's pipeline: registered host memory, a product that overwrites its own factor, and the
// runner's prints. With A[i][j] = (i + 2 j) mod 5, it computes transposed(A) * A + 1.
// RUN: warpbound run %s --chip sm_70 | FileCheck %s
// RUN: warpbound run %s --chip sm_80 --bare-pointers | FileCheck %s
// RUN: sed -e '/^!sum/s/f16/f32/' -e 's/arith.extf %x/arith.bitcast %x/' \
// RUN:   -e 's/%product, %a\[/%product, %c[/' -e 's/%x = memref.load %a/%x = memref.load %c/' %s > wide.mlir
// RUN: warpbound run wide.mlir --chip sm_80 | FileCheck %s
// RUN: warpbound run wide.mlir --chip sm_70 --bare-pointers | FileCheck %s
// CHECK: [91, 46, 61, 61, 46, 91, 46, 61, 61, 46, 91, 46, 61, 61, 46, 91],
// CHECK-NEXT: [46, 95, 54, 63, 67, 46, 95, 54, 63, 67, 46, 95, 54, 63, 67, 46],
// CHECK-COUNT-13: [
// CHECK-NEXT: [91, 46, 61, 61, 46, 91, 46, 61, 61, 46, 91, 46, 61, 61, 46, 91]]

!sum = f16
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16x!sum, "COp">

func.func private @printMemrefF32(memref<*xf32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : !sum
  %a = memref.alloc() : memref<16x16xf16>
  %c = memref.alloc() : memref<16x16x!sum>
  scf.for %i = %c0 to %c16 step %c1 {
    scf.for %j = %c0 to %c16 step %c1 {
      %n = affine.apply affine_map<(i, j) -> ((i + 2 * j) mod 5)>(%i, %j)
      %whole = arith.index_cast %n : index to i32
      %value = arith.sitofp %whole : i32 to f16
      memref.store %value, %a[%i, %j] : memref<16x16xf16>
      memref.store %one, %c[%i, %j] : memref<16x16x!sum>
    }
  }
  %any_a = memref.cast %a : memref<16x16xf16> to memref<*xf16>
  %any_c = memref.cast %c : memref<16x16x!sum> to memref<*x!sum>
  gpu.host_register %any_a : memref<*xf16>
  gpu.host_register %any_c : memref<*x!sum>

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %left = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<16x16xf16> -> !a
    %right = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !b
    %addend = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 16 : index} : memref<16x16x!sum> -> !c
    %product = gpu.subgroup_mma_compute %left, %right, %addend {a_transpose} : !a, !b -> !c
    gpu.subgroup_mma_store_matrix %product, %a[%c0, %c0] {leadDimension = 16 : index} : !c, memref<16x16x!sum>
    gpu.terminator
  }

  %wide_result = memref.alloc() : memref<16x16xf32>
  scf.for %i = %c0 to %c16 step %c1 {
    scf.for %j = %c0 to %c16 step %c1 {
      %x = memref.load %a[%i, %j] : memref<16x16x!sum>
      %wide = arith.extf %x : !sum to f32
      memref.store %wide, %wide_result[%i, %j] : memref<16x16xf32>
    }
  }
  %any_result = memref.cast %wide_result : memref<16x16xf32> to memref<*xf32>
  call @printMemrefF32(%any_result) : (memref<*xf32>) -> ()
  return
}
