// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   grid=3x4=0:1:2:3:10:11:12:13:20:21:22:23
// RUN:   { run tiles $grid,=0; run whole $grid,=0; run masked_tiles $grid,=0,=7
// RUN:     run column $grid,=0,=0,=0; run into_column =0,=0; run scatter_rows =0; run two_masks $grid,=0
// RUN:   } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Both sides of --check share the rewrites, so only the numbers here judge them.

!column = memref<3xi32, strided<[4], offset: 1>>
!odd = memref<3xi32, strided<[2], offset: 1>>

// A vector runs along the innermost dimensions of its memref.
// CHECK: argument 1: 1x2x1x3xi32 [11, 12, 13, 21, 22, 23]
func.func @tiles(%grid: memref<3x4xi32>, %out: memref<1x2x1x3xi32>) {
  %c1 = arith.constant 1 : index
  scf.forall (%t) in (1) {
    %tile = vector.load %grid[%c1, %c1] : memref<3x4xi32>, vector<2x3xi32>
    %deep = vector.shape_cast %tile : vector<2x3xi32> to vector<2x1x3xi32>
    vector.store %deep, %out[%t, %t, %t, %t] : memref<1x2x1x3xi32>, vector<2x1x3xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// A memref may hold such vectors as its elements.
// CHECK: argument 1: 2x2xi32 [12, 13, 22, 23]
func.func @whole(%grid: memref<3x4xi32>, %out: memref<2x2xi32>) {
  scf.forall (%t) in (1) {
    %tiles = memref.alloca() : memref<1x1xvector<2x2xi32>>
    %tile = affine.vector_load %grid[1, 2] : memref<3x4xi32>, vector<2x2xi32>
    vector.store %tile, %tiles[%t, %t] : memref<1x1xvector<2x2xi32>>, vector<2x2xi32>
    %again = vector.load %tiles[%t, %t] : memref<1x1xvector<2x2xi32>>, vector<2x2xi32>
    vector.store %again, %out[%t, %t] : memref<2x2xi32>, vector<2x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// The last column of the load is out of bounds, but masked off.
// CHECK: argument 1: 2x3xi32 [12, 13, -1, -1, 23, -1]
// CHECK: argument 2: 2x3xi32 [12, 13, 7, 7, 23, 7]
func.func @masked_tiles(%grid: memref<3x4xi32>, %loaded: memref<2x3xi32>, %stored: memref<2x3xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.forall (%t) in (1) {
    %mask = arith.constant dense<[[true, true, false], [false, true, false]]> : vector<2x3xi1>
    %other = arith.constant dense<-1> : vector<2x3xi32>
    %tile = vector.maskedload %grid[%c1, %c2], %mask, %other
        : memref<3x4xi32>, vector<2x3xi1>, vector<2x3xi32> into vector<2x3xi32>
    vector.store %tile, %loaded[%t, %t] : memref<2x3xi32>, vector<2x3xi32>
    vector.maskedstore %stored[%t, %t], %mask, %tile : memref<2x3xi32>, vector<2x3xi1>, vector<2x3xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// The view holds 1, 11 and 21. A gather's offset may be negative.
// CHECK: argument 1: 3xi32 [21, -1, 1]
// CHECK: argument 2: 3xi32 [1, -1, 11]
// CHECK: argument 3: 2xi32 [11, 21]
func.func @column(%grid: memref<3x4xi32>, %gathered: memref<3xi32>, %expanded: memref<3xi32>, %rest: memref<2xi32>) {
  %c1 = arith.constant 1 : index
  scf.forall (%t) in (1) {
    %view = memref.subview %grid[0, 1] [3, 1] [1, 1] : memref<3x4xi32> to !column
    %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
    %other = arith.constant dense<-1> : vector<3xi32>
    %offsets = arith.constant dense<[1, 99, -1]> : vector<3xi8>
    %picked = vector.gather %view[%c1] [%offsets], %mask, %other
        : !column, vector<3xi8>, vector<3xi1>, vector<3xi32> into vector<3xi32>
    vector.store %picked, %gathered[%t] : memref<3xi32>, vector<3xi32>
    %spread = vector.expandload %view[%t], %mask, %other : !column, vector<3xi1>, vector<3xi32> into vector<3xi32>
    vector.store %spread, %expanded[%t] : memref<3xi32>, vector<3xi32>
    affine.for %i = 0 to 1 {
      %pair = affine.vector_load %view[(%i - 5) mod 3] : !column, vector<2xi32>
      vector.store %pair, %rest[%t] : memref<2xi32>, vector<2xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 0: 6xi32 [0, 9, 0, 0, 0, 7]
// CHECK: argument 1: 6xi32 [0, 7, 0, 0, 0, 9]
func.func @into_column(%scattered: memref<6xi32>, %masked: memref<6xi32>) {
  scf.forall (%t) in (1) {
    %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
    %values = arith.constant dense<[7, 8, 9]> : vector<3xi32>
    %offsets = arith.constant dense<[2, 1, 0]> : vector<3xindex>
    %first = memref.subview %scattered[1] [3] [2] : memref<6xi32> to !odd
    vector.scatter %first[%t] [%offsets], %mask, %values : !odd, vector<3xindex>, vector<3xi1>, vector<3xi32>
    %second = memref.subview %masked[1] [3] [2] : memref<6xi32> to !odd
    vector.maskedstore %second[%t], %mask, %values : !odd, vector<3xi1>, vector<3xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 0: 6xi32 [2, 0, 0, 4, 0, 1]
func.func @scatter_rows(%out: memref<6xi32>) {
  scf.forall (%t) in (1) {
    %mask = arith.constant dense<[[true, true], [false, true]]> : vector<2x2xi1>
    %values = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
    %offsets = arith.constant dense<[[5, 0], [1, 3]]> : vector<2x2xi32>
    vector.scatter %out[%t] [%offsets], %mask, %values : memref<6xi32>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// A gather reads only where its own mask and the one around it both hold.
// CHECK: argument 1: 3xi32 [3, -1, -1]
func.func @two_masks(%grid: memref<3x4xi32>, %out: memref<3xi32>) {
  scf.forall (%t) in (1) {
    %own = arith.constant dense<[true, false, true]> : vector<3xi1>
    %outer = arith.constant dense<[true, true, false]> : vector<3xi1>
    %other = arith.constant dense<-1> : vector<3xi32>
    %offsets = arith.constant dense<[3, 2, 1]> : vector<3xi32>
    %picked = vector.mask %outer {
      vector.gather %grid[%t, %t] [%offsets], %own, %other
          : memref<3x4xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
    } : vector<3xi1> -> vector<3xi32>
    vector.store %picked, %out[%t] : memref<3xi32>, vector<3xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
