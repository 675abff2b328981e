// TMA loads a tile that hangs over two edges of a view, and stores it over an edge of another buffer.
// Each swizzle is stated by its pieces of 16 bytes: `rows` rows in turn have the same order of them.
// RUN: with() { sed "s/SWIZZLE/$1/; s/WIDTH/$2/g; s/ROWS/$3/; s/FILL/$4/; s/OUTSIDE/$5/" %s > in.mlir; }
// RUN: run() { warpbound run in.mlir --chip sm_90 "$@" | FileCheck %s; }
// RUN: with none 12 99 zero 0.0
// RUN: run
// RUN: with swizzle_32b 8 4 zero 0.0
// RUN: run
// RUN: with swizzle_64b 16 2 nan 0x7FC00000
// RUN: run --check
// RUN: with swizzle_128b 32 1 zero 0.0
// RUN: run --fast
// RUN: warpbound-opt in.mlir --wb-lower=chip=sm_90 | warpbound run | FileCheck %s
// CHECK: all is in its place

!tile = memref<16xWIDTHxf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = SWIZZLE, l2promo = none, oob = FILL, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!whole = memref<24x48xf32>
!view = memref<20x6xf32, strided<[48, 1], offset: 100>>

// What the tile has at a place. It starts at [10, -4] of the view, which starts at [2, 4] of the buffer.
func.func private @expect(%got: f32, %row: index, %column: index) {
  %want = affine.if affine_set<(row, column) : (row <= 9, column >= 4, column <= 9)>(%row, %column) -> f32 {
    %position = affine.apply affine_map<(row, column) -> ((row + 12) * 48 + column)>(%row, %column)
    %whole = arith.index_cast %position : index to i32
    %number = arith.sitofp %whole : i32 to f32
    affine.yield %number : f32
  } else {
    %outside = arith.constant OUTSIDE : f32
    affine.yield %outside : f32
  }
  %is_same = arith.cmpf oeq, %got, %want : f32
  %got_nan = arith.cmpf uno, %got, %got : f32
  %wants_nan = arith.cmpf uno, %want, %want : f32
  %is_right = arith.select %wants_nan, %got_nan, %is_same : i1
  cf.assert %is_right, "an element is wrong"
  return
}

func.func @main() {
  %even = arith.constant false
  %left = arith.constant -4 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %c16 = arith.constant 16 : index
  %width = arith.constant WIDTH : index
  %from = memref.alloc() : !whole
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 48 {
      %position = affine.apply affine_map<(i, j) -> (i * 48 + j)>(%i, %j)
      %whole = arith.index_cast %position : index to i32
      %number = arith.sitofp %whole : i32 to f32
      affine.store %number, %from[%i, %j] : !whole
    }
  }
  %to = memref.alloc() : memref<13x40xf32>
  %view = memref.subview %from[2, 4] [20, 6] [1, 1] : !whole to !view
  %any_from = memref.cast %view : !view to memref<*xf32>
  %any_to = memref.cast %to : memref<13x40xf32> to memref<*xf32>
  %source = nvgpu.tma.create.descriptor %any_from box[%c16, %width] : memref<*xf32> -> !map
  %target = nvgpu.tma.create.descriptor %any_to box[%c16, %width] : memref<*xf32> -> !map

  // Between the loops, each op runs once.
  scf.forall (%block) in (1) {
    %tile = memref.alloc() : !tile
    %full = nvgpu.mbarrier.create -> !barrier
    %bytes = affine.apply affine_map<(width) -> (16 * 4 * width)>(%width)
    nvgpu.tma.prefetch.descriptor %source : !map
    nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes : !barrier
    nvgpu.tma.async.load %source[%left, %c10], %full[%c0] to %tile : !map, !barrier -> !tile
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c1 : !barrier
    scf.forall (%row, %column) in (16, WIDTH) {
      %flips = affine.apply affine_map<(row) -> (row mod 8 floordiv ROWS)>(%row)
      %flipped_columns = arith.muli %flips, %c4 : index
      %place = arith.xori %column, %flipped_columns : index
      %got = memref.load %tile[%row, %place] : !tile
      func.call @expect(%got, %row, %column) : (f32, index, index) -> ()
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    nvgpu.tma.async.store %tile to %target[%c4, %c1] : !tile -> !map
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
  } {mapping = [#gpu.block<x>]}

  affine.for %row = 0 to 12 {
    affine.for %column = 0 to WIDTH {
      %got = affine.load %to[%row + 1, %column + 4] : memref<13x40xf32>
      func.call @expect(%got, %row, %column) : (f32, index, index) -> ()
    }
  }
  vector.print str "all is in its place\n"
  return
}
