// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --check --args 8x5; done
// RUN: warpbound compile %s --chip gfx942 --emit mlir | not grep -q ciface

// Views, indices and several results pass through device functions.
!row = memref<?xi32, strided<[1], offset: ?>>

func.func private @row(%m: memref<?x?xi32>, %i: index) -> (!row, index) {
  %c1 = arith.constant 1 : index
  %length = memref.dim %m, %c1 : memref<?x?xi32>
  %row = memref.subview %m[%i, 0] [1, %length] [1, 1] : memref<?x?xi32> to !row
  %last = arith.subi %length, %c1 : index
  return %row, %last : !row, index
}

func.func private @read(%row: !row, %i: index) -> i32 {
  %value = memref.load %row[%i] : !row
  return %value : i32
}

func.func @f(%m: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  scf.forall (%i) in (8) {
    %row, %last = func.call @row(%m, %i) : (memref<?x?xi32>, index) -> (!row, index)
    %value = func.call @read(%row, %last) : (!row, index) -> i32
    memref.store %value, %row[%c0] : !row
  } {mapping = [#gpu.thread<x>]}
  return
}
