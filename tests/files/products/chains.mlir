// What is made from a contraction's result stays in the lanes' shares: through elementwise ops, a transposition,
// a branch, and a second contraction. Integers, so that the check is exact.
// RUN: for chip in sm_60 sm_80 gfx942 gfx1100 gfx1200; do for entry in layers edges whole; do \
// RUN:   warpbound run %s --entry $entry --chip $chip --check --strict | grep -c 'agree with the sequential'; done; done
// RUN: warpbound explain %s --chip sm_80 | FileCheck %s

// CHECK-COUNT-4: vector.contract of 16x16x16: mma.sync
#product = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}
!bytes = vector<16x16xi8>
!words = vector<16x16xi32>

func.func @layers(%x: memref<32x16xi8>, %w: memref<16x16xi8>, %bias: memref<16xi32>, %y: memref<16x32xi32>) {
  %c0 = arith.constant 0 : index
  %none = arith.constant 0 : i8
  %nothing = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : !words
  scf.forall (%block) in (1) {
    %weights = vector.transfer_read %w[%c0, %c0], %none : memref<16x16xi8>, !bytes
    scf.forall (%warp) in (2) {
      %row = affine.apply affine_map<(warp) -> (warp * 16)>(%warp)
      %input = vector.transfer_read %x[%row, %c0], %none : memref<32x16xi8>, !bytes
      %along = vector.transfer_read %bias[%c0], %nothing : memref<16xi32>, vector<16xi32>
      %biases = vector.broadcast %along : vector<16xi32> to !words
      %first = vector.contract #product %input, %weights, %biases : !bytes, !bytes into !words
      %is_first = arith.cmpi eq, %warp, %c0 : index
      %hidden = scf.if %is_first -> !words {
        %positive = arith.maxsi %first, %zeros : !words
        scf.yield %positive : !words
      } else {
        %turned = vector.transpose %first, [1, 0] : !words to !words
        %mixed = arith.xori %turned, %first : !words
        scf.yield %mixed : !words
      }
      %narrow = arith.trunci %hidden : !words to !bytes
      %second = vector.contract #product %narrow, %weights, %first : !bytes, !bytes into !words
      %output = vector.transpose %second, [1, 0] : !words to !words
      vector.transfer_write %output, %y[%c0, %row] : !words, memref<16x32xi32>
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Transfers that leave their memrefs read padding, and write nothing there. The write to A comes after its read.
func.func @edges(%a: memref<13x9xi8>, %b: memref<9x11xi8>, %c: memref<13x11xi32>) {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2 : i8
  %nothing = arith.constant 0 : i32
  scf.forall (%warp) in (1) {
    memref.store %two, %b[%c0, %c0] : memref<9x11xi8>
    %left = vector.transfer_read %a[%c0, %c0], %two : memref<13x9xi8>, !bytes
    memref.store %two, %a[%c0, %c0] : memref<13x9xi8>
    %right = vector.transfer_read %b[%c0, %c0], %two : memref<9x11xi8>, !bytes
    %start = vector.transfer_read %c[%c0, %c0], %nothing : memref<13x11xi32>, !words
    %sums = vector.contract #product %left, %right, %start : !bytes, !bytes into !words
    vector.transfer_write %sums, %c[%c0, %c0] : !words, memref<13x11xi32>
  } {mapping = [#gpu.warp<x>]}
  return
}

// Each lane picks its elements out of an operand that no transfer has read.
func.func @whole(%a: memref<256xi8>, %c: memref<16x16xi32>) {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0> : !words
  scf.forall (%warp) in (1) {
    %flat = vector.load %a[%c0] : memref<256xi8>, vector<256xi8>
    %x = vector.shape_cast %flat : vector<256xi8> to !bytes
    %sums = vector.contract #product %x, %x, %zeros : !bytes, !bytes into !words
    vector.transfer_write %sums, %c[%c0, %c0] : !words, memref<16x16xi32>
  } {mapping = [#gpu.warp<x>]}
  return
}
