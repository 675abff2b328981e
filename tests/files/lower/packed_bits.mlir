// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run plain 2x3=1:0:0:1:1:0,=0,=0; run masked 6=1:0:1:1:0:1,=0,=0,=0
// RUN:     run transfers 2x3=1:0:0:1:1:0,=0,=0; run nibbles 4=1:-2:7:-8,=0
// RUN:   } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// A vector packs elements such as i1, but a memref gives each a place of its own.
// Both sides of --check share the rewrites, so only the numbers here judge them.

// CHECK: argument 1: 6xi32 [1, 0, 0, 1, 1, 0]
// CHECK: argument 2: 2x3xi1 [0, 1, 1, 0, 0, 1]
func.func @plain(%bits: memref<2x3xi1>, %numbers: memref<6xi32>, %inverse: memref<2x3xi1>) {
  scf.forall (%t) in (1) {
    %tile = vector.load %bits[%t, %t] : memref<2x3xi1>, vector<2x3xi1>
    %flat = vector.shape_cast %tile : vector<2x3xi1> to vector<6xi1>
    %wide = arith.extui %flat : vector<6xi1> to vector<6xi32>
    vector.store %wide, %numbers[%t] : memref<6xi32>, vector<6xi32>
    %ones = arith.constant dense<true> : vector<2x3xi1>
    %not = arith.xori %tile, %ones : vector<2x3xi1>
    vector.store %not, %inverse[%t, %t] : memref<2x3xi1>, vector<2x3xi1>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 6xi1 [0, 0, 1, 0, 0, 1]
// CHECK: argument 2: 6xi1 [0, 1, 0, 0, 1, 1]
// CHECK: argument 3: 6xi1 [0, 1, 0, 1, 0, 0]
func.func @masked(%bits: memref<6xi1>, %kept: memref<6xi1>, %expanded: memref<6xi1>, %compressed: memref<6xi1>) {
  scf.forall (%t) in (1) {
    %mask = arith.constant dense<[false, true, true, false, true, true]> : vector<6xi1>
    %zeros = arith.constant dense<false> : vector<6xi1>
    %some = vector.maskedload %bits[%t], %mask, %zeros : memref<6xi1>, vector<6xi1>, vector<6xi1> into vector<6xi1>
    vector.maskedstore %kept[%t], %mask, %some : memref<6xi1>, vector<6xi1>, vector<6xi1>
    %spread = vector.expandload %bits[%t], %mask, %zeros : memref<6xi1>, vector<6xi1>, vector<6xi1> into vector<6xi1>
    vector.store %spread, %expanded[%t] : memref<6xi1>, vector<6xi1>
    vector.compressstore %compressed[%t], %mask, %some : memref<6xi1>, vector<6xi1>, vector<6xi1>
  } {mapping = [#gpu.thread<x>]}
  return
}

// The first read is transposed. The second is padded past the end of its row, and its write is cut off.
// CHECK: argument 1: 3x2xi1 [1, 1, 0, 1, 0, 0]
// CHECK: argument 2: 5xi1 [0, 1, 0, 1, 1]
func.func @transfers(%bits: memref<2x3xi1>, %transposed: memref<3x2xi1>, %padded: memref<5xi1>) {
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  scf.forall (%t) in (1) {
    %columns = vector.transfer_read %bits[%t, %t], %true {permutation_map = affine_map<(i, j) -> (j, i)>}
        : memref<2x3xi1>, vector<3x2xi1>
    vector.transfer_write %columns, %transposed[%t, %t] : vector<3x2xi1>, memref<3x2xi1>
    %rest = vector.transfer_read %bits[%c1, %c1], %true : memref<2x3xi1>, vector<8xi1>
    vector.transfer_write %rest, %padded[%c1] : vector<8xi1>, memref<5xi1>
  } {mapping = [#gpu.thread<x>]}
  return
}

// What a vector stores, scalar loads read back.
// CHECK: argument 1: 4xi32 [1, -2, 7, -8]
func.func @nibbles(%in: memref<4xi32>, %out: memref<4xi32>) {
  scf.forall (%t) in (1) {
    %buffer = memref.alloca() : memref<4xi4>
    %wide = vector.load %in[%t] : memref<4xi32>, vector<4xi32>
    %narrow = arith.trunci %wide : vector<4xi32> to vector<4xi4>
    vector.store %narrow, %buffer[%t] : memref<4xi4>, vector<4xi4>
    affine.for %i = 0 to 4 {
      %nibble = memref.load %buffer[%i] : memref<4xi4>
      %number = arith.extsi %nibble : i4 to i32
      memref.store %number, %out[%i] : memref<4xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
