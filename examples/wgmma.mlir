// A matrix product for sm_90a. Each warpgroup computes 64 x 128 elements with wgmma, while the tensor memory
// accelerator fetches its next tiles. `main` holds the result against a product on the host.
//
//     warpbound run examples/wgmma.mlir --chip sm_90a

// A map cuts a matrix into tiles of 64 x 64, whose rows have the 128 bytes of the swizzle.
!map = !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b,
                                   l2promo = none, oob = zero, interleave = none>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
// Each of two stages has a tile of A, and two of B that lie side by side in the matrix.
!stages = memref<2x3x64x64xf16, 3>
!tile = memref<64x64xf16, strided<[64, 1], offset: ?>, 3>
!left = !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>
!right = !nvgpu.warpgroup.descriptor<tensor = memref<64x128xf16, 3>>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x128xf32>>
!part = memref<64x128xf32, strided<[256, 1], offset: ?>>

// Starts to copy the tiles of one step along k. Coordinates go from the innermost dimension out.
func.func private @fetch(%a: !map, %b: !map, %stages: !stages, %full: !barriers,
                         %row: index, %column: index, %step: index) {
  %stage = affine.apply affine_map<(step) -> (step mod 2)>(%step)
  %k = affine.apply affine_map<(step) -> (step * 64)>(%step)
  %next_column = affine.apply affine_map<(column) -> (column + 64)>(%column)
  %of_a = memref.subview %stages[%stage, 0, 0, 0] [1, 1, 64, 64] [1, 1, 1, 1] : !stages to !tile
  %of_b = memref.subview %stages[%stage, 1, 0, 0] [1, 1, 64, 64] [1, 1, 1, 1] : !stages to !tile
  %more_of_b = memref.subview %stages[%stage, 2, 0, 0] [1, 1, 64, 64] [1, 1, 1, 1] : !stages to !tile
  %bytes = arith.constant 24576 : index
  nvgpu.mbarrier.arrive.expect_tx %full[%stage], %bytes : !barriers
  nvgpu.tma.async.load %a[%k, %row], %full[%stage] to %of_a : !map, !barriers -> !tile
  nvgpu.tma.async.load %b[%column, %k], %full[%stage] to %of_b : !map, !barriers -> !tile
  nvgpu.tma.async.load %b[%next_column, %k], %full[%stage] to %more_of_b : !map, !barriers -> !tile
  return
}

// The last tiles along k reach past the matrices, and are filled with zeros there.
func.func private @matmul(%a: memref<128x136xf16>, %b: memref<136x256xf16>, %c: memref<128x256xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %steps = arith.constant 3 : index
  %ticks = arith.constant 1000000 : index
  %any_a = memref.cast %a : memref<128x136xf16> to memref<*xf16>
  %any_b = memref.cast %b : memref<136x256xf16> to memref<*xf16>
  %map_a = nvgpu.tma.create.descriptor %any_a box[%c64, %c64] : memref<*xf16> -> !map
  %map_b = nvgpu.tma.create.descriptor %any_b box[%c64, %c64] : memref<*xf16> -> !map

  scf.forall (%column) = (0) to (256) step (128) {
    scf.forall (%row) = (0) to (128) step (64) {
      // Each warpgroup gets its own of these, and its first thread sets them up and starts the copies.
      %stages = memref.alloc() : !stages
      %full = nvgpu.mbarrier.create -> !barriers
      nvgpu.mbarrier.init %full[%c0], %c1 : !barriers
      nvgpu.mbarrier.init %full[%c1], %c1 : !barriers
      func.call @fetch(%map_a, %map_b, %stages, %full, %row, %column, %c0)
          : (!map, !map, !stages, !barriers, index, index, index) -> ()

      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
      %product = scf.for %step = %c0 to %steps step %c1 iter_args(%sums = %zeros) -> !sums {
        %next = arith.addi %step, %c1 : index
        %has_next = arith.cmpi ult, %next, %steps : index
        scf.if %has_next {
          func.call @fetch(%map_a, %map_b, %stages, %full, %row, %column, %next)
              : (!map, !map, !stages, !barriers, index, index, index) -> ()
        }
        %stage = affine.apply affine_map<(step) -> (step mod 2)>(%step)
        %phase = affine.apply affine_map<(step) -> (step floordiv 2)>(%step)
        %parity = arith.index_cast %phase : index to i1
        nvgpu.mbarrier.try_wait.parity %full[%stage], %parity, %ticks : !barriers

        %of_a = memref.subview %stages[%stage, 0, 0, 0] [1, 1, 64, 64] [1, 1, 1, 1] : !stages to !tile
        %of_b = memref.subview %stages[%stage, 1, 0, 0] [1, 1, 64, 64] [1, 1, 1, 1] : !stages to !tile
        %left = nvgpu.warpgroup.generate.descriptor %of_a, %map_a : !tile, !map -> !left
        %right = nvgpu.warpgroup.generate.descriptor %of_b, %map_b : !tile, !map -> !right
        // The next turn overwrites this stage, so no product may still be going on by then.
        %more = nvgpu.warpgroup.mma %left, %right, %sums {transposeB, waitGroup = 0} : !left, !right, !sums -> !sums
        scf.yield %more : !sums
      }
      %part = memref.subview %c[%row, %column] [64, 128] [1, 1] : memref<128x256xf32> to !part
      nvgpu.warpgroup.mma.store %product, %part : !sums to !part
    } {mapping = [#gpu.warpgroup<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Small whole numbers, so that every sum is exact.
func.func private @fill(%matrix: memref<?x?xf16>, %seed: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %matrix, %c0 : memref<?x?xf16>
  %columns = memref.dim %matrix, %c1 : memref<?x?xf16>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %n = affine.apply affine_map<(i, j, seed) -> ((i * 1237 + j * 389 + seed) mod 2003 mod 17 - 8)>(%i, %j, %seed)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f16
      memref.store %x, %matrix[%i, %j] : memref<?x?xf16>
    }
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c136 = arith.constant 136 : index
  %c256 = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  %a = memref.alloc() : memref<128x136xf16>
  %b = memref.alloc() : memref<136x256xf16>
  %c = memref.alloc() : memref<128x256xf32>
  %some_a = memref.cast %a : memref<128x136xf16> to memref<?x?xf16>
  %some_b = memref.cast %b : memref<136x256xf16> to memref<?x?xf16>
  call @fill(%some_a, %c1) : (memref<?x?xf16>, index) -> ()
  call @fill(%some_b, %c136) : (memref<?x?xf16>, index) -> ()
  call @matmul(%a, %b, %c) : (memref<128x136xf16>, memref<136x256xf16>, memref<128x256xf32>) -> ()

  scf.for %i = %c0 to %c128 step %c1 {
    scf.for %j = %c0 to %c256 step %c1 {
      %want = scf.for %k = %c0 to %c136 step %c1 iter_args(%sum = %zero) -> f32 {
        %x = memref.load %a[%i, %k] : memref<128x136xf16>
        %y = memref.load %b[%k, %j] : memref<136x256xf16>
        %wide_x = arith.extf %x : f16 to f32
        %wide_y = arith.extf %y : f16 to f32
        %term = arith.mulf %wide_x, %wide_y : f32
        %next = arith.addf %sum, %term : f32
        scf.yield %next : f32
      }
      %got = memref.load %c[%i, %j] : memref<128x256xf32>
      %is_same = arith.cmpf oeq, %got, %want : f32
      cf.assert %is_same, "the product is wrong"
    }
  }
  vector.print str "the product is right\n"
  return
}
