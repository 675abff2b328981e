// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args $2=$(seq -s: 0 15),=0${3:-}; }
// RUN:   { run to_a_call 2x4x2; run its_size 2x4x2 ,4; run with_a_step 2x4x2; run expanded 16 ,2,4
// RUN:     run collapsed 4x4 ,1; run on_the_host 16 ,2,4; } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Stock gets the layout of each of these views wrong, or crashes, and so would its sequential meaning.
!any = memref<?x?x?xi32>
!row = memref<1x4xi32, strided<[?, ?], offset: ?>>
func.func private @get(%row: !row, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %value = memref.load %row[%c0, %i] : !row
  return %value : i32
}

// CHECK: argument 1: 4xi32 [9, 11, 13, 15]
func.func @to_a_call(%m: memref<2x4x2xi32, strided<[?, ?, ?], offset: ?>>, %out: memref<4xi32>) {
  scf.forall (%i) in (4) {
    %row = memref.subview %m[1, 0, 1] [1, 4, 1] [1, 1, 1] : memref<2x4x2xi32, strided<[?, ?, ?], offset: ?>> to !row
    %value = func.call @get(%row, %i) : (!row, index) -> i32
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [1, 3, 5, 7]
!loose = memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>
!long = memref<1x?xi32, strided<[?, ?], offset: ?>>
func.func @its_size(%m: !loose, %out: memref<4xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = memref.subview %m[0, 0, 1] [1, %n, 1] [1, 1, 1] : !loose to !long
  %size = memref.dim %row, %c1 : !long
  scf.forall (%i) in (%size) {
    %value = memref.load %row[%c0, %i] : !long
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK: argument 1: 4xi32 [8, 10, 12, 14]
!stepped = memref<1x4xi32, strided<[16, 2], offset: 8>>
func.func @with_a_step(%m: memref<2x4x2xi32>, %out: memref<4xi32>) {
  scf.forall (%i) in (4) {
    %stepped = memref.subview %m[1, 0, 0] [1, 4, 1] [2, 1, 1] : memref<2x4x2xi32> to !stepped
    %row = memref.cast %stepped : !stepped to !row
    %value = func.call @get(%row, %i) : (!row, index) -> i32
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [9, 11, 13, 15]
func.func @expanded(%m: memref<?xi32>, %out: memref<4xi32>, %a: index, %b: index) {
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (4) {
    %cube = memref.expand_shape %m [[0, 1, 2]] output_shape [%a, %b, %a] : memref<?xi32> into !any
    %value = memref.load %cube[%c1, %i, %c1] : !any
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [0, 4, 8, 12]
!column = memref<4x?xi32, strided<[4, 1]>>
func.func @collapsed(%m: memref<4x4xi32>, %out: memref<4xi32>, %width: index) {
  scf.forall (%i) in (4) {
    %column = memref.subview %m[0, 0] [4, %width] [1, 1] : memref<4x4xi32> to !column
    %flat = memref.collapse_shape %column [[0, 1]] : !column into memref<?xi32, strided<[?]>>
    %value = memref.load %flat[%i] : memref<?xi32, strided<[?]>>
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [9, 11, 13, 15]
func.func @on_the_host(%m: memref<?xi32>, %out: memref<4xi32>, %a: index, %b: index) {
  %c1 = arith.constant 1 : index
  %cube = memref.expand_shape %m [[0, 1, 2]] output_shape [%a, %b, %a] : memref<?xi32> into !any
  scf.forall (%i) in (4) {
    %value = memref.load %cube[%c1, %i, %c1] : !any
    memref.store %value, %out[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
