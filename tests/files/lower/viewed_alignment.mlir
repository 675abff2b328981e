// A buffer of bytes is aligned for the words that views read from it, wherever it is declared.
// RUN: warpbound compile %s --chip sm_90 --emit mlir > lowered.mlir
// RUN: FileCheck %s < lowered.mlir
// RUN: for chip in sm_90 gfx942; do for entry in each_warp declared; do
// RUN:   warpbound run %s --chip $chip --entry $entry --args =0 | FileCheck %s --check-prefix=VALUES
// RUN: done; done

// VALUES: argument 0: 2xi64 [7, 7]

// Each warp's copy starts at a multiple of 8.
// CHECK-LABEL: gpu.module @each_warp
// CHECK: llvm.mlir.global {{.*}}alignment = 16 {{.*}}array<32 x i8>
func.func @each_warp(%out: memref<2xi64>) {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i64
  scf.forall (%w) in (2) {
    %bytes = memref.alloc() : memref<9xi8>
    %word = memref.view %bytes[%c0][] : memref<9xi8> to memref<1xi64>
    scf.forall (%t) in (1) {
      memref.store %seven, %word[%t] : memref<1xi64>
    } {mapping = [#gpu.lane<linear_dim_0>]}
    %x = memref.load %word[%c0] : memref<1xi64>
    memref.store %x, %out[%w] : memref<2xi64>
  } {mapping = [#gpu.warp<x>]}
  return
}

func.func private @through(%bytes: memref<?xi8, 3>, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %word = memref.view %bytes[%c0][] : memref<?xi8, 3> to memref<1xi64, 3>
  memref.store %x, %word[%c0] : memref<1xi64, 3>
  %y = memref.load %word[%c0] : memref<1xi64, 3>
  return %y : i64
}

memref.global "private" @named : memref<13xi8, 3> = uninitialized

// CHECK-LABEL: gpu.module @declared
// CHECK-DAG: llvm.mlir.global {{.*}}alignment = 8 {{.*}}array<11 x i8>
// CHECK-DAG: llvm.mlir.global {{.*}}alignment = 8 {{.*}}array<13 x i8>
// CHECK-DAG: llvm.alloca {{.*}}array<15 x i8> {alignment = 8
func.func @declared(%out: memref<2xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1)
      workgroup(%shared : memref<11xi8, 3>) private(%own : memref<15xi8, 5>) {
    %first = memref.cast %shared : memref<11xi8, 3> to memref<?xi8, 3>
    %a = func.call @through(%first, %seven) : (memref<?xi8, 3>, i64) -> i64
    %global = memref.get_global @named : memref<13xi8, 3>
    %second = memref.cast %global : memref<13xi8, 3> to memref<?xi8, 3>
    %b = func.call @through(%second, %a) : (memref<?xi8, 3>, i64) -> i64
    %word = memref.view %own[%c0][] : memref<15xi8, 5> to memref<1xi64, 5>
    memref.store %b, %word[%c0] : memref<1xi64, 5>
    %c = memref.load %word[%c0] : memref<1xi64, 5>
    memref.store %c, %out[%bx] : memref<2xi64>
    gpu.terminator
  }
  return
}
