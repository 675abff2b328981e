// A kernel negates a tile of three dimensions by way of TMA. Each value of `%fault` plants one.
// RUN: run() { warpbound run %s --chip sm_90 --args $1,$2,$3 "${@:4}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: run 2x4x8=5 2x4x8=0 0 --check | FileCheck %s
// RUN: run 2x4x8=5 2x4x8=0 0 --profile | FileCheck %s
// RUN: for n in 1 2 3 4 5 6 7 8; do fault 2x4x8 2x4x8 $n | FileCheck %s --check-prefix=FAULT$n; done
// RUN: fault 2x4x7 2x4x8 0 | FileCheck %s --check-prefix=STRIDE
// RUN: not warpbound compile %s --chip sm_80 2>&1 | FileCheck %s --check-prefix=OLD
// RUN: not warpbound compile %s --chip gfx942 2>&1 | FileCheck %s --check-prefix=AMD
// CHECK: argument 1: 2x4x8xf32 [-5.0, {{.*}} min -5.0, max -5.0
// OLD: error: nvgpu.tma.async.load cannot be compiled for sm_80: it needs sm_90 or later
// AMD: tensor_copies.mlir:{{.*}} error: {{.*}}gfx942

!tile = memref<2x4x8xf32, strided<[32, 8, 1], offset: ?>, 3>
!map = !nvgpu.tensormap.descriptor<tensor = memref<2x4x8xf32, 3>, swizzle = none, l2promo = l2promo_128b, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @negate(%from: memref<?x?x?xf32>, %to: memref<?x?x?xf32>, %fault: index) {
  %even = arith.constant false
  %one = arith.constant 1.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %any_from = memref.cast %from : memref<?x?x?xf32> to memref<*xf32>
  %any_to = memref.cast %to : memref<?x?x?xf32> to memref<*xf32>
  // STRIDE: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: no tensor map can be made: along dimension 1, the stride is 28 bytes
  %source = nvgpu.tma.create.descriptor %any_from box[%c2, %c4, %c8] : memref<*xf32> -> !map
  %target = nvgpu.tma.create.descriptor %any_to box[%c2, %c4, %c8] : memref<*xf32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c8, %sy = %c4, %sz = %c2) {
    %room = memref.alloc() : memref<128xf32, 3>
    %is_misplaced = arith.cmpi eq, %fault, %c1 : index
    %offset = arith.select %is_misplaced, %c4, %c0 : index
    %tile = memref.reinterpret_cast %room to offset: [%offset], sizes: [2, 4, 8], strides: [32, 8, 1] : memref<128xf32, 3> to !tile
    %expects_too_much = arith.cmpi eq, %fault, %c2 : index
    %bytes = arith.select %expects_too_much, %c512, %c256 : index
    %is_off_grid = arith.cmpi eq, %fault, %c3 : index
    %column = arith.select %is_off_grid, %c1, %c0 : index
    %thread = affine.apply affine_map<(x, y, z) -> (x + y + z)>(%x, %y, %z)
    %is_first = arith.cmpi eq, %thread, %c0 : index

    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1, predicate = %is_first : !barrier
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes, predicate = %is_first : !barrier
    // FAULT1: tensor_copies.mlir:[[@LINE+2]]:{{.*}} error: misaligned tile
    // FAULT3: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: misaligned tile: its first coordinate
    nvgpu.tma.async.load %source[%column, %c0, %c0], %full[%c0] to %tile, predicate = %is_first : !map, !barrier -> !tile
    %waits = arith.cmpi ne, %fault, %c4 : index
    %only_first_waits = arith.cmpi eq, %fault, %c5 : index
    %this_waits = arith.select %only_first_waits, %is_first, %waits : i1
    scf.if %this_waits {
      // FAULT2: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: deadlock: {{.*}} it expects 256 more bytes than have been copied
      nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c1 : !barrier
    }
    // FAULT4: tensor_copies.mlir:[[@LINE+2]]:{{.*}} error: read {{.*}} bulk copy {{.*}} no thread has waited for it
    // FAULT5: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: read {{.*}} no barrier follows that wait
    %number = memref.load %tile[%z, %y, %x] : !tile
    %negated = arith.negf %number : f32
    memref.store %negated, %tile[%z, %y, %x] : !tile
    %meets = arith.cmpi ne, %fault, %c6 : index
    scf.if %meets {
      gpu.barrier
    }
    scf.if %is_first {
      // FAULT6: error: {{.*}}shared buffer
      nvgpu.tma.async.store %tile to %target[%c0, %c0, %c0] : !tile -> !map
      nvvm.cp.async.bulk.commit.group
      %waits_for_reads = arith.cmpi ne, %fault, %c7 : index
      scf.if %waits_for_reads {
        nvvm.cp.async.bulk.wait_group 0 {read}
      }
      // FAULT7: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: write {{.*}} bulk copy {{.*}} may still be reading
      memref.store %one, %tile[%c0, %c0, %c0] : !tile
      %looks_early = arith.cmpi eq, %fault, %c8 : index
      scf.if %looks_early {
        // FAULT8: tensor_copies.mlir:[[@LINE+1]]:{{.*}} error: read {{.*}} argument 1, {{.*}} may still be writing
        %early = memref.load %to[%c0, %c0, %c0] : memref<?x?x?xf32>
        gpu.printf "%f\n", %early : f32
      }
      nvvm.cp.async.bulk.wait_group 0
    }
    gpu.terminator
  }
  return
}
