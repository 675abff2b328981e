// Beyond its memref a buffer op reads zero and writes nothing, a word at a time. Each kernel sees only the
// first four elements of its six.
// RUN: for chip in gfx942 gfx1200; do
// RUN:   for entry in vectors atomics fat_pointers; do
// RUN:     warpbound run %s --chip $chip --entry $entry --block 8 --strict --args '6xi32=1:2:3:4:5:6,6xi32=9'
// RUN:   done | FileCheck %s
// RUN:   warpbound run %s --chip $chip --entry floats --block 8 --args '3xf32=1' | FileCheck %s --check-prefix=FLOATS
// RUN: done
// RUN: warpbound run %s --chip gfx1200 --entry halves --block 8 --args '6xf16=1' | FileCheck %s --check-prefix=HALVES

!all = memref<6xi32>
!part = memref<4xi32, strided<[1]>>
!fat = memref<4xi32, strided<[1]>, #amdgpu.address_space<fat_raw_buffer>>

gpu.module @kernels {
  // CHECK: argument 1: 6xi32 [9, 3, 4, 0, 9, 9]
  gpu.func @vectors(%in: !all, %out: !all) kernel {
    %c1 = arith.constant 1 : i32
    %from = memref.subview %in[0] [4] [1] : !all to !part
    %to = memref.subview %out[0] [4] [1] : !all to !part
    %x = amdgpu.raw_buffer_load {indexOffset = 1 : i32} %from[%c1] : !part, i32 -> vector<4xi32>
    amdgpu.raw_buffer_store %x -> %to[%c1] : vector<4xi32> -> !part, i32
    gpu.return
  }

  // CHECK: argument 0: 6xi32 [1, 2, 30, 4, 5, 6]
  // CHECK: argument 1: 6xi32 [0, 1, 7, 3, 9, 9]
  gpu.func @atomics(%first: !all, %second: !all) kernel {
    %c2 = arith.constant 2 : i32
    %c3 = arith.constant 3 : i32
    %c30 = arith.constant 30 : i32
    %lane = gpu.thread_id x
    %i = arith.index_cast %lane : index to i32
    %swapped = memref.subview %first[0] [4] [1] : !all to !part
    %bounded = memref.subview %second[0] [4] [1] : !all to !part
    %old = amdgpu.raw_buffer_atomic_cmpswap %c30, %c3 -> %swapped[%i] : i32 -> !part, i32
    amdgpu.raw_buffer_atomic_umin %i -> %bounded[%i] : i32 -> !part, i32
    // The old values are 1, 2, 3, 4 and then zeros, so the largest of these is that of lane 7.
    %larger = arith.addi %old, %i : i32
    gpu.barrier
    amdgpu.raw_buffer_atomic_smax %larger -> %bounded[%c2] : i32 -> !part, i32
    gpu.return
  }

  // CHECK: argument 0: 6xi32 [1, 3, 5, 7, 5, 6]
  // CHECK: argument 1: 6xi32 [3, 4, 0, 0, 9, 9]
  gpu.func @fat_pointers(%in: !all, %out: !all) kernel {
    %c2 = arith.constant 2 : index
    %lane = gpu.thread_id x
    %i = arith.index_cast %lane : index to i32
    %part_in = memref.subview %in[0] [4] [1] : !all to !part
    %part_out = memref.subview %out[0] [4] [1] : !all to !part
    %from = amdgpu.fat_raw_buffer_cast %part_in : !part to !fat
    %to = amdgpu.fat_raw_buffer_cast %part_out : !part to !fat
    %further = arith.addi %lane, %c2 : index
    %x = memref.load %from[%further] : !fat
    memref.store %x, %to[%lane] : !fat
    gpu.barrier
    %old = memref.atomic_rmw addi %i, %from[%lane] : (i32, !fat) -> i32
    gpu.return
  }

  // FLOATS: argument 0: 3xf32 [2.0, 2.0, 2.0]
  gpu.func @floats(%sums: memref<3xf32>) kernel {
    %half = arith.constant 0.5 : f32
    %lane = gpu.thread_id x
    %pair = affine.apply affine_map<(l) -> (l floordiv 2)>(%lane)
    %i = arith.index_cast %pair : index to i32
    amdgpu.raw_buffer_atomic_fadd %half -> %sums[%i] : f32 -> memref<3xf32>, i32
    gpu.return
  }

  // HALVES: argument 0: 6xf16 [3.0, 4.0, 3.0, 4.0, 3.0, 4.0]
  gpu.func @halves(%sums: memref<6xf16>) kernel {
    %both = arith.constant dense<[1.0, 1.5]> : vector<2xf16>
    %lane = gpu.thread_id x
    %even = affine.apply affine_map<(l) -> (l floordiv 2 * 2)>(%lane)
    %i = arith.index_cast %even : index to i32
    amdgpu.raw_buffer_atomic_fadd %both -> %sums[%i] : vector<2xf16> -> memref<6xf16>, i32
    gpu.return
  }
}
