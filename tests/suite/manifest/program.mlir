// Host code with every kind of step, view and formula that a manifest has.
!any = memref<?x?xi32, strided<[?, ?], offset: ?>>
!row = memref<?xi32, strided<[?], offset: ?>>

memref.global "private" constant @table : memref<2x4xi32> = dense<[[1, 2, 3, 4], [50, 60, 70, 80]]>
memref.global "private" constant @weights : memref<2x2xf16> = dense_resource<weights>
memref.global "private" @total : memref<3xi32> = dense<7>

func.func private @add_row(%from: !row, %to: !row, %factor: i32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %from, %c0 : !row
  scf.forall (%i) in (%n) {
    %x = memref.load %from[%i] : !row
    %old = memref.load %to[%i] : !row
    %scaled = arith.muli %x, %factor : i32
    %new = arith.addi %old, %scaled : i32
    memref.store %new, %to[%i] : !row
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @main(%m: !any, %count: memref<i32>, %k: i32, %twice: i1, %floats: memref<3xf16>) -> (memref<6xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %rows = memref.dim %m, %c0 : !any
  %columns = memref.dim %m, %c1 : !any
  %is_wide = arith.cmpi ugt, %columns, %c2 : index
  cf.assert %is_wide, "too narrow"

  // The odd rows are summed into a temporary. The factor wraps in 32 bits.
  %sums = memref.alloc(%columns) : memref<?xi32>
  linalg.fill ins(%one : i32) outs(%sums : memref<?xi32>)
  %all_sums = memref.cast %sums : memref<?xi32> to !row
  scf.for %r = %c1 to %rows step %c2 {
    %row = memref.subview %m[%r, 0] [1, %columns] [1, 1] : !any to !row
    %turn = arith.index_cast %r : index to i32
    %wrapped = arith.muli %turn, %k : i32
    %factor = arith.maxsi %wrapped, %one : i32
    func.call @add_row(%row, %all_sums, %factor) : (!row, !row, i32) -> ()
  }

  // A row of a constant is added to a column, once or twice.
  %table = memref.get_global @table : memref<2x4xi32>
  %flat = memref.collapse_shape %table [[0, 1]] : memref<2x4xi32> into memref<8xi32>
  %tail = memref.subview %flat[5] [3] [1] : memref<8xi32> to memref<3xi32, strided<[1], offset: 5>>
  %any_tail = memref.cast %tail : memref<3xi32, strided<[1], offset: 5>> to !row
  %turned = memref.transpose %m (i, j) -> (j, i) : !any to !any
  %column = memref.subview %turned[2, 0] [1, %rows] [1, 1] : !any to !row
  %turns = arith.select %twice, %c2, %c1 : index
  affine.for %turn = 0 to %turns {
    func.call @add_row(%any_tail, %column, %one) : (!row, !row, i32) -> ()
  }

  // The size of a launch is loaded, and it writes through a view of bytes.
  %loaded = memref.load %count[] : memref<i32>
  %n = arith.index_castui %loaded : i32 to index
  %bytes = memref.alloc() : memref<64xi8>
  %c16 = arith.constant 16 : index
  %view = memref.view %bytes[%c16][] : memref<64xi8> to memref<6xi32>
  linalg.fill ins(%k : i32) outs(%view : memref<6xi32>)
  %total = memref.get_global @total : memref<3xi32>
  memref.store %loaded, %total[%c1] : memref<3xi32>
  scf.forall (%i) in (%n) {
    %sum = memref.load %sums[%i] : memref<?xi32>
    %extra = memref.load %total[%i] : memref<3xi32>
    %both = arith.addi %sum, %extra : i32
    memref.store %both, %view[%i] : memref<6xi32>
  } {mapping = [#gpu.block<x>]}
  %result = memref.alloc() : memref<6xi32>
  memref.copy %view, %result : memref<6xi32> to memref<6xi32>
  memref.dealloc %bytes : memref<64xi8>
  memref.dealloc %sums : memref<?xi32>

  // A test of overlap, as offloading makes them.
  %weights = memref.get_global @weights : memref<2x2xf16>
  %pair = memref.subview %weights[0, 1] [2, 1] [1, 1] : memref<2x2xf16> to memref<2xf16, strided<[2], offset: 1>>
  %first = memref.extract_aligned_pointer_as_index %floats : memref<3xf16> -> index
  %second = memref.extract_aligned_pointer_as_index %count : memref<i32> -> index
  %apart = arith.cmpi ne, %first, %second : index
  %half = arith.constant 0.5 : f16
  scf.if %apart {
    memref.store %half, %floats[%c2] : memref<3xf16>
    scf.forall (%i) in (2) {
      %weight = memref.load %pair[%i] : memref<2xf16, strided<[2], offset: 1>>
      memref.store %weight, %floats[%i] : memref<3xf16>
    } {mapping = [#gpu.thread<x>]}
  } else {
    scf.for %i = %c0 to %c2 step %c1 {
      memref.store %half, %floats[%i] : memref<3xf16>
    }
  }
  return %result, %loaded : memref<6xi32>, i32
}

{-#
  dialect_resources: { builtin: { weights: "0x02000000003C004000420044" } }
#-}
