// A hand-mapped thread's neighbouring accesses are joined, with a test only where alignment is in doubt.
// RUN: for chip in sm_90 gfx942; do
// RUN:   for entry in promised tested in_a_loop as_vector halves odd shifted; do
// RUN:     warpbound run %s --chip $chip --entry $entry --check | grep -c 'agree with the sequential meaning'
// RUN:   done
// RUN: done
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json > code.ptx
// RUN: count() { sed -n "/.entry $1_kernel(/,/End function/p" code.ptx | { grep -cE "$2" || true; }; }
// RUN: for entry in promised in_a_loop; do
// RUN:   test $(count $entry 'ld.global.*v4') = 1; test $(count $entry 'st.global.v4') = 1
// RUN:   test $(count $entry 'global(.nc)?.b32|bra') = 0
// RUN: done
// RUN: for entry in tested as_vector; do
// RUN:   test $(count $entry 'ld.global.*v4') = 1; test $(count $entry 'st.global.v4') = 1
// RUN:   test $(count $entry 'ld.global(.nc)?.b32') = 4; test $(count $entry 'st.global.b32') = 4
// RUN: done
// RUN: test $(count halves 'mul.*f16x2') = 4; test $(count halves 'ld.global.*v4') = 1
// RUN: test $(count odd 'global.*v[24]') = 0

// The manifest asks for what the code relies on, also where a view makes the promise.
// RUN: python3 -c "import json; found = {f['name']: [b['alignment'] for b in f['buffers']] for f in json.load(open('launch.json'))['functions']}; \
// RUN:   assert found['promised'] == [16, 16] and found['tested'] == [4, 4] and found['halves'] == [16, 16], found"

// AMD's wide accesses need no alignment, and so no test.
// RUN: warpbound compile %s --chip gfx942 | sed -n '/^tested_kernel:/,/s_endpgm/p' | FileCheck %s --implicit-check-not=s_cbranch
// CHECK: global_load_dwordx4
// CHECK: global_store_dwordx4

// A promise that does not hold is a fault.
// RUN: not warpbound run %s --chip sm_90 --entry broken 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: error: {{.*}}align

!row = memref<256xf32>
#at = affine_map<(t, k) -> (t * 4 + k)>

func.func @promised(%from: !row, %to: !row) {
  %x = memref.assume_alignment %from, 16 : !row
  %y = memref.assume_alignment %to, 16 : !row
  scf.forall (%t) in (64) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %i0 = affine.apply #at(%t, %c0)
    %i1 = affine.apply #at(%t, %c1)
    %i2 = affine.apply #at(%t, %c2)
    %i3 = affine.apply #at(%t, %c3)
    // Aligned runs are the same or apart, so these loads may pass the stores.
    %a = memref.load %x[%i0] : !row
    memref.store %a, %y[%i0] : !row
    %b = memref.load %x[%i1] : !row
    memref.store %b, %y[%i1] : !row
    %c = memref.load %x[%i2] : !row
    memref.store %c, %y[%i2] : !row
    %d = memref.load %x[%i3] : !row
    memref.store %d, %y[%i3] : !row
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @tested(%x: !row {llvm.noalias}, %y: !row) {
  scf.forall (%t) in (64) {
    affine.for %k = 0 to 4 {
      %i = affine.apply #at(%t, %k)
      %a = memref.load %x[%i] : !row
      %b = arith.addf %a, %a : f32
      memref.store %b, %y[%i] : !row
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @in_a_loop(%from: !row, %to: !row) {
  %x = memref.assume_alignment %from, 16 : !row
  %y = memref.assume_alignment %to, 64 : !row
  scf.forall (%i) = (0) to (256) step (4) {
    %a = memref.subview %x[%i] [4] [1] : !row to memref<4xf32, strided<[1], offset: ?>>
    %b = memref.subview %y[%i] [4] [1] : !row to memref<4xf32, strided<[1], offset: ?>>
    linalg.square ins(%a : memref<4xf32, strided<[1], offset: ?>>) outs(%b : memref<4xf32, strided<[1], offset: ?>>)
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @as_vector(%x: !row, %y: !row) {
  scf.forall (%i) = (0) to (256) step (4) {
    %a = vector.load %x[%i] : !row, vector<4xf32>
    %b = arith.mulf %a, %a : vector<4xf32>
    vector.store %b, %y[%i] : !row, vector<4xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @halves(%from: memref<8x64xf16>, %to: memref<512xf32>) {
  %flat = memref.collapse_shape %from [[0, 1]] : memref<8x64xf16> into memref<512xf16>
  %x = memref.assume_alignment %flat, 16 : memref<512xf16>
  %promised = memref.assume_alignment %to, 16 : memref<512xf32>
  %apart, %y = memref.distinct_objects %x, %promised : memref<512xf16>, memref<512xf32>
  scf.forall (%t) in (64) {
    affine.for %k = 0 to 8 {
      %i = affine.apply affine_map<(t, k) -> (t * 8 + k)>(%t, %k)
      %a = memref.load %apart[%i] : memref<512xf16>
      %b = arith.mulf %a, %a : f16
      %c = arith.extf %b : f16 to f32
      memref.store %c, %y[%i] : memref<512xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// Three threads in four start at an address that is not aligned.
func.func @odd(%from: !row, %to: !row {llvm.noalias}) {
  %x = memref.assume_alignment %from, 16 : !row
  scf.forall (%t) in (50) {
    affine.for %k = 0 to 4 {
      %i = affine.apply affine_map<(t, k) -> (t * 5 + k)>(%t, %k)
      %a = memref.load %x[%i] : !row
      memref.store %a, %to[%i] : !row
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// This takes the other arm of the test.
func.func @shifted(%y: !row) {
  %x = func.call @unaligned() : () -> !row
  memref.copy %y, %x : !row to !row
  func.call @tested(%x, %y) : (!row, !row) -> ()
  return
}

func.func @broken(%y: !row) {
  %x = func.call @unaligned() : () -> !row
  memref.copy %y, %x : !row to !row
  func.call @promised(%x, %y) : (!row, !row) -> ()
  return
}

func.func private @unaligned() -> !row {
  %bytes = memref.alloc() {alignment = 64} : memref<1028xi8>
  %c4 = arith.constant 4 : index
  %view = memref.view %bytes[%c4][] : memref<1028xi8> to !row
  return %view : !row
}
