// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run rows 2x3=1001:1002:1003:-500:-500:-inf,=0; run middle 1x3x2=1:7:2:7:3:-inf
// RUN:     run long =5; run host 3x2=1:7:2:7:3:-inf,=0
// RUN:   } | FileCheck %s
// RUN: done

// Both sides of --check share the rewrite, so only the numbers here judge it.
// The softmax of 1, 2 and 3 is 0.0900306, 0.2447285 and 0.6652410.

!row = memref<3xf32, strided<[1], offset: ?>>

// The powers themselves would overflow in one row, and vanish in the other.
// CHECK: argument 1: 2x3xf32 [0.09003{{[0-9]*}}, 0.24472{{[0-9]*}}, 0.66524{{[0-9]*}}, 0.5, 0.5, 0.0]
func.func @rows(%in: memref<2x3xf32>, %out: memref<2x3xf32>) {
  scf.forall (%t) in (2) {
    %from = memref.subview %in[%t, 0] [1, 3] [1, 1] : memref<2x3xf32> to !row
    %to = memref.subview %out[%t, 0] [1, 3] [1, 1] : memref<2x3xf32> to !row
    linalg.softmax dimension(0) ins(%from : !row) outs(%to : !row)
  } {mapping = [#gpu.thread<x>]}
  return
}

// In place, with run-time sizes, and by one thread of the block.
// CHECK: argument 0: 1x3x2xf64 [0.09003{{[0-9]*}}, 0.5, 0.24472{{[0-9]*}}, 0.5, 0.66524{{[0-9]*}}, 0.0]
func.func @middle(%m: memref<?x?x2xf64>) {
  scf.forall (%b) in (1) {
    scf.forall (%t) in (2) {
      %old = memref.load %m[%b, %b, %t] : memref<?x?x2xf64>
      memref.store %old, %m[%b, %b, %t] : memref<?x?x2xf64>
    } {mapping = [#gpu.thread<x>]}
    linalg.softmax dimension(1) ins(%m : memref<?x?x2xf64>) outs(%m : memref<?x?x2xf64>)
  } {mapping = [#gpu.block<x>]}
  return
}

// A sum in bf16 would stop at 256.
// CHECK: argument 0: 512xbf16 [0.001953125, 0.001953125,
func.func @long(%m: memref<512xbf16>) {
  scf.forall (%t) in (1) {
    linalg.softmax dimension(0) ins(%m : memref<512xbf16>) outs(%m : memref<512xbf16>)
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 3x2xf32 [0.09003{{[0-9]*}}, 0.5, 0.24472{{[0-9]*}}, 0.5, 0.66524{{[0-9]*}}, 0.0]
func.func @host(%in: memref<3x2xf32>, %out: memref<3x2xf32>) {
  linalg.softmax dimension(0) ins(%in : memref<3x2xf32>) outs(%out : memref<3x2xf32>)
  return
}
