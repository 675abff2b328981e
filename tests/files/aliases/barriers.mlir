// LLVM forwards a store across a barrier to a load through a `noalias` parameter, so such a parameter loses the mark.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --entry overwritten --args =0 | FileCheck %s
// RUN:   warpbound run %s --chip $chip --entry kernel --grid 1 --block 2 --args =0 | FileCheck %s
// RUN: done
// CHECK: argument 0: 2xi32 [1, 2]

// Buffers that are promised to be apart need no barrier between their loops.
// RUN: warpbound-opt %s --wb-map-forall | FileCheck %s --check-prefix=MAPPED
!m = memref<2xi32>

func.func @overwritten(%m: !m {llvm.noalias}) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%i, %j, %k) in (%x = %c2, %y = %c1, %z = %c1) {
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %is_second = arith.cmpi eq, %i, %c1 : index
    %other = arith.xori %i, %c1 : index
    memref.store %one, %m[%i] : !m
    gpu.barrier
    scf.if %is_second { memref.store %two, %m[%other] : !m }
    gpu.barrier
    %seen = memref.load %m[%i] : !m
    gpu.barrier
    memref.store %seen, %m[%other] : !m
    gpu.terminator
  }
  return
}

gpu.module @kernels {
  gpu.func @kernel(%m: !m {llvm.noalias}) kernel {
    %c1 = arith.constant 1 : index
    %i = gpu.thread_id x
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %is_second = arith.cmpi eq, %i, %c1 : index
    %other = arith.xori %i, %c1 : index
    memref.store %one, %m[%i] : !m
    gpu.barrier
    scf.if %is_second { memref.store %two, %m[%other] : !m }
    gpu.barrier
    %seen = memref.load %m[%i] : !m
    gpu.barrier
    memref.store %seen, %m[%other] : !m
    gpu.return
  }
}

// MAPPED-LABEL: func.func @promised
// MAPPED-NOT: gpu.barrier
func.func @promised(%a: memref<64xi32> {llvm.noalias}, %b: memref<64xi32>, %v: i32) {
  scf.forall (%block) in (1) {
    scf.forall (%i) in (64) { memref.store %v, %a[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
    scf.forall (%i) in (32) { memref.store %v, %b[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// MAPPED-LABEL: func.func @distinct
// MAPPED-NOT: gpu.barrier
func.func @distinct(%a0: memref<64xi32>, %b0: memref<64xi32>, %v: i32) {
  %a, %b = memref.distinct_objects %a0, %b0 : memref<64xi32>, memref<64xi32>
  scf.forall (%block) in (1) {
    scf.forall (%i) in (64) { memref.store %v, %a[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
    scf.forall (%i) in (32) { memref.store %v, %b[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// The promise is about its results, and `%b` is not one.
// MAPPED-LABEL: func.func @bypassed
// MAPPED: gpu.barrier
func.func @bypassed(%b: memref<64xi32>, %other: memref<64xi32>, %v: i32) {
  %a, %unused = memref.distinct_objects %b, %other : memref<64xi32>, memref<64xi32>
  scf.forall (%block) in (1) {
    scf.forall (%i) in (64) { memref.store %v, %a[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
    scf.forall (%i) in (32) { memref.store %v, %b[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
