// Asynchronous operations in mapped loops.
// RUN: run() { warpbound run %s --chip sm_90 --entry $1 --args 256=3,256=0 --check | FileCheck %s; }
// RUN: run copies_of_threads
// RUN: run copy_of_a_block
// RUN: run barriers_of_warps
// RUN: warpbound run %s --chip sm_90 --entry five_dimensions
// CHECK: argument 1: 256xi32 {{.*}} min 3, max 3

!data = memref<256xi32>
!tile = memref<128xi32, 3>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

// The waits stand between the loops, and are for the copies of all threads.
func.func @copies_of_threads(%from: !data, %to: !data) {
  scf.forall (%start) = (0) to (256) step (128) {
    %tile = memref.alloc() {alignment = 16} : !tile
    scf.forall (%i) = (0) to (128) step (4) {
      %source = arith.addi %start, %i : index
      %copy = nvgpu.device_async_copy %from[%source], %tile[%i], 4 : !data to !tile
    } {mapping = [#gpu.thread<x>]}
    %group = nvgpu.device_async_create_group
    nvgpu.device_async_wait %group
    scf.forall (%i) in (128) {
      %number = memref.load %tile[%i] : !tile
      %target = arith.addi %start, %i : index
      memref.store %number, %to[%target] : !data
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @copy_of_a_block(%from: !data, %to: !data) {
  %c0 = arith.constant 0 : index
  scf.forall (%start) = (0) to (256) step (128) {
    %tile = memref.alloc() : !tile
    %copy = nvgpu.device_async_copy %from[%start], %tile[%c0], 4 : !data to !tile
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    scf.forall (%i) in (128) {
      %place = affine.apply affine_map<(i) -> (i mod 4)>(%i)
      %number = memref.load %tile[%place] : !tile
      %target = arith.addi %start, %i : index
      memref.store %number, %to[%target] : !data
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Each warp gets an mbarrier of its own, and arrives there once.
func.func @barriers_of_warps(%from: !data, %to: !data) {
  %even = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%block) in (1) {
    scf.forall (%start) = (0) to (256) step (32) {
      %done = nvgpu.mbarrier.create -> !barrier
      nvgpu.mbarrier.init %done[%c0], %c1 : !barrier
      %state = nvgpu.mbarrier.arrive %done[%c0] : !barrier -> !nvgpu.mbarrier.token
      nvgpu.mbarrier.try_wait.parity %done[%c0], %even, %c1 : !barrier
      %has_ended = nvgpu.mbarrier.test.wait %done[%c0], %state : !barrier, !nvgpu.mbarrier.token
      cf.assert %has_ended, "the phase has not ended"
      scf.forall (%lane) in (32) {
        %i = arith.addi %start, %lane : index
        %number = memref.load %from[%i] : !data
        memref.store %number, %to[%i] : !data
      } {mapping = [#gpu.lane<linear_dim_0>]}
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

!permuted = memref<2x2x2x2x8xi32, strided<[16, 64, 8, 32, 1]>>
!box = memref<2x2x2x2x8xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !box, swizzle = none, l2promo = none, oob = zero, interleave = none>

func.func @five_dimensions(%from: memref<2x2x2x2x8xi32>) {
  %even = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %bytes = arith.constant 512 : index
  %view = memref.transpose %from (a, b, c, d, e) -> (c, a, d, b, e) : memref<2x2x2x2x8xi32> to !permuted
  %any = memref.cast %view : !permuted to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %any box[%c2, %c2, %c2, %c2, %c8] : memref<*xi32> -> !map
  scf.forall (%block) in (3) {
    %box = memref.alloc() : !box
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
    nvgpu.tma.async.load %map[%c0, %c0, %c0, %c0, %c0], %full[%c0] to %box : !map, !barrier -> !box
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes : !barrier
    scf.forall (%a, %b, %c) in (2, 2, 2) {
      nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c1 : !barrier
      %got = vector.load %box[%a, %b, %c, %c1, %c0] : !box, vector<8xi32>
      %want = vector.load %view[%a, %b, %c, %c1, %c0] : !permuted, vector<8xi32>
      %same = arith.cmpi eq, %got, %want : vector<8xi32>
      %all = vector.reduction <and>, %same : vector<8xi1> into i1
      cf.assert %all, "the copy is wrong"
    } {mapping = [#gpu.thread<z>, #gpu.thread<y>, #gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
