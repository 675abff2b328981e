// RUN: warpbound-opt %s --wb-map-forall=chip=sm_90 --canonicalize | FileCheck %s

// CHECK-LABEL: @fits
// CHECK: threads({{.*}}) in (%{{.*}} = %c64,
// CHECK-NOT: {{scf\.|barrier}}
// CHECK: gpu.terminator
func.func @fits(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Only the short loop has a guard, and no barrier ends the kernel.
// CHECK-LABEL: @idle
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK: scf.if
// CHECK-NOT: gpu.barrier
// CHECK: gpu.terminator
func.func @idle(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (20) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Each thread comes back to its own element.
// CHECK-LABEL: @same_owner
// CHECK-NOT: gpu.barrier
// CHECK: gpu.terminator
func.func @same_owner(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK-LABEL: @in_a_warp
// CHECK-NOT: gpu.barrier
// CHECK: simt.sync_lanes
// CHECK-NOT: gpu.barrier
// CHECK: wb.warp_size = 32
func.func @in_a_warp(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%w) in (2) {
      scf.forall (%l) in (32) {
        memref.store %one, %m[%l] : memref<4096xi32>
      } {mapping = [#gpu.lane<linear_dim_0>]}
      scf.forall (%l) in (16) {
        memref.store %one, %m[%l] : memref<4096xi32>
      } {mapping = [#gpu.lane<linear_dim_0>]}
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK-LABEL: @bounded
// CHECK: threads({{.*}}) in (%{{.*}} = %c96,
// CHECK-NOT: scf.for
// CHECK: gpu.terminator
func.func @bounded(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    %count = affine.min affine_map<(d0) -> (d0, 96)>(%n)
    scf.forall (%t) in (%count) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
