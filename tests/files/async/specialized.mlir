// A launch written by hand, as for `mlir-runner`: one warpgroup loads, and the other multiplies. The stages are in
// dynamic shared memory, which is also reached through an empty global, and then hold the result.
// RUN: warpbound run %s --chip sm_90a --no-offload | FileCheck %s
// RUN: warpbound run %s --chip sm_90a --no-offload --fast | FileCheck %s
// Without the barrier after the set-up it has a race, which only a fast run lets pass.
// RUN: grep -v 'shows the set-up$' %s > racy.mlir
// RUN: not warpbound run racy.mlir --chip sm_90a --no-offload 2>&1 | FileCheck %s --check-prefix=RACY
// RUN: warpbound run racy.mlir --chip sm_90a --no-offload --fast | FileCheck %s
// CHECK: the last sum is 41280
// CHECK: all are right
// RACY: error: {{.*}} before its set-up is visible

!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!factor = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

memref.global "private" @all_shared : memref<0xf32, 3> {alignment = 16 : i64}

// Multiplies a matrix whose rows are constant by its own transpose.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  %shared_bytes = arith.constant 16384 : i32
  %a = memref.alloc() : memref<64x320xf16>
  %c = memref.alloc() : memref<64x64xf32>
  affine.for %i = 0 to 64 {
    affine.for %k = 0 to 320 {
      %n = affine.apply affine_map<(i, k) -> (i mod 8 + k floordiv 64 * 2)>(%i, %k)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f16
      affine.store %x, %a[%i, %k] : memref<64x320xf16>
    }
  }
  %start = gpu.wait async
  %device_a, %has_a = gpu.alloc async [%start] () : memref<64x320xf16>
  %device_c, %has_c = gpu.alloc async [%has_a] () : memref<64x64xf32>
  %uploaded = gpu.memcpy async [%has_c] %device_a, %a : memref<64x320xf16>, memref<64x320xf16>
  gpu.wait [%uploaded]
  %any = memref.cast %device_a : memref<64x320xf16> to memref<*xf16>
  %map = nvgpu.tma.create.descriptor %any box[%c64, %c64] : memref<*xf16> -> !map

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%t, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %shared_bytes {
    %c63 = arith.constant 63 : index
    %c128 = arith.constant 128 : index
    %tile_bytes = arith.constant 8192 : index
    %id = arith.constant 1 : i32
    %members = arith.constant 128 : i32
    %room = gpu.dynamic_shared_memory : !bytes
    %full = nvgpu.mbarrier.create -> !barriers
    %empty = nvgpu.mbarrier.create -> !barriers
    %is_loader = arith.cmpi eq, %t, %c128 : index
    scf.if %is_loader {
      affine.for %stage = 0 to 2 {
        nvgpu.mbarrier.init %full[%stage], %c1 : !barriers
        nvgpu.mbarrier.init %empty[%stage], %c128 : !barriers
      }
      nvgpu.tma.prefetch.descriptor %map : !map
    }
    gpu.barrier // shows the set-up
    %multiplies = arith.cmpi ult, %t, %c128 : index
    scf.if %multiplies {
      nvvm.setmaxregister increase 232
      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
      %product = scf.for %step = %c0 to %c5 step %c1 iter_args(%sums = %zeros) -> !sums {
        %stage = affine.apply affine_map<(step) -> (step mod 2)>(%step)
        %phase = affine.apply affine_map<(step) -> (step floordiv 2)>(%step)
        %parity = arith.index_cast %phase : index to i1
        nvgpu.mbarrier.try_wait.parity %full[%stage], %parity, %c256 : !barriers
        %offset = arith.muli %stage, %tile_bytes : index
        %tile = memref.view %room[%offset][] : !bytes to !tile
        %factor = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !factor
        %more = nvgpu.warpgroup.mma %factor, %factor, %sums : !factor, !factor, !sums -> !sums
        // By default that has waited for the product before, whose stage is now free.
        %has_earlier = arith.cmpi ne, %step, %c0 : index
        scf.if %has_earlier {
          %other = arith.subi %c1, %stage : index
          %state = nvgpu.mbarrier.arrive %empty[%other] : !barriers -> !nvgpu.mbarrier.token
        }
        scf.yield %more : !sums
      }
      nvvm.wgmma.wait.group.sync.aligned 0
      nvvm.barrier id = %id number_of_threads = %members
      %all = memref.get_global @all_shared : memref<0xf32, 3>
      %result = memref.reinterpret_cast %all to offset: [0], sizes: [64, 64], strides: [64, 1] : memref<0xf32, 3> to memref<64x64xf32, 3>
      nvgpu.warpgroup.mma.store %product, %result : !sums to memref<64x64xf32, 3>
      nvvm.barrier id = %id number_of_threads = %members
      %row = affine.apply affine_map<(t) -> (t floordiv 2)>(%t)
      %column = affine.apply affine_map<(t) -> (t mod 2 * 32)>(%t)
      %half_row = vector.load %result[%row, %column] : memref<64x64xf32, 3>, vector<32xf32>
      vector.store %half_row, %device_c[%row, %column] : memref<64x64xf32>, vector<32xf32>
      %is_first = arith.cmpi eq, %t, %c0 : index
      scf.if %is_first {
        %last = memref.load %result[%c63, %c63] : memref<64x64xf32, 3>
        gpu.printf "the last sum is %.0f\n", %last : f32
      }
    } else {
      nvvm.setmaxregister decrease 40
      scf.for %step = %c0 to %c5 step %c1 {
        %stage = affine.apply affine_map<(step) -> (step mod 2)>(%step)
        %phase = affine.apply affine_map<(step) -> (step floordiv 2 + 1)>(%step)
        %parity = arith.index_cast %phase : index to i1
        scf.if %is_loader {
          nvgpu.mbarrier.try_wait.parity %empty[%stage], %parity, %c256 : !barriers
        }
        %k = arith.muli %step, %c64 : index
        %offset = arith.muli %stage, %tile_bytes : index
        %tile = memref.view %room[%offset][] : !bytes to !tile
        nvgpu.mbarrier.arrive.expect_tx %full[%stage], %tile_bytes, predicate = %is_loader : !barriers
        nvgpu.tma.async.load %map[%k, %c0], %full[%stage] to %tile, predicate = %is_loader : !map, !barriers -> !tile
      }
    }
    gpu.terminator
  }

  %launched = gpu.wait async
  %downloaded = gpu.memcpy async [%launched] %c, %device_c : memref<64x64xf32>, memref<64x64xf32>
  gpu.wait [%downloaded]
  // The sum of 64 (i + 2s) (j + 2s) over five steps s.
  scf.for %row = %c0 to %c64 step %c1 {
    scf.for %column = %c0 to %c64 step %c1 {
      %n = affine.apply affine_map<()[i, j] -> (64 * (5 * (i mod 8) * (j mod 8) + 20 * (i mod 8 + j mod 8) + 120))>()[%row, %column]
      %whole = arith.index_cast %n : index to i32
      %want = arith.sitofp %whole : i32 to f32
      %got = memref.load %c[%row, %column] : memref<64x64xf32>
      %is_same = arith.cmpf oeq, %got, %want : f32
      cf.assert %is_same, "the product is wrong"
    }
  }
  vector.print str "all are right\n"
  return
}
