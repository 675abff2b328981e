// `explain` says how each product of a warp is computed, and why. All of them give the sequential result.
// RUN: warpbound explain %s --chip sm_80 | FileCheck %s --check-prefixes=CHECK,NV
// RUN: warpbound explain %s --chip gfx942 | FileCheck %s --check-prefixes=CHECK,CDNA
// RUN: warpbound explain %s --chip sm_80 --fast-math | FileCheck %s --check-prefix=FAST
// RUN: warpbound explain %s --chip sm_80 --json | FileCheck %s --check-prefix=JSON
// RUN: for entry in types batches aliased reduced masked; do for chip in sm_80 gfx942; do \
// RUN:   warpbound run %s --entry $entry --chip $chip --check --strict | grep -c 'agree with the sequential'; done; done
// RUN: warpbound run %s --entry aliased --chip sm_80 --check --args _,_,@0 | grep -c 'agree with the sequential'
!half = memref<16x16xf16>
!single = memref<16x16xf32>
#product = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

// CHECK-LABEL: kernel types_kernel
// CHECK: matrix products
func.func @types(%a: !half, %b: !half, %c: !half, %x: !single, %y: !single, %z: !single,
                 %short: memref<5x16xf16>, %flat: memref<5x16xf32>) {
  scf.forall (%warp) in (1) {
    // NV-NEXT: line [[#@LINE+3]]: linalg.matmul of 16x16x16: mma.sync 16x8x16 (f16 * f16 + f32), since the types and sizes allow it
    // CDNA-NEXT: line [[#@LINE+2]]: linalg.matmul of 16x16x16: mfma 16x16x16 (f16 * f16 + f32)
    // JSON: "instruction": "mma.sync 16x8x16 (f16 * f16 + f32)"
    linalg.matmul ins(%a, %b : !half, !half) outs(%x : !single)
    // NV-NEXT: plain multiply-adds, since Warpbound has no instruction for f32 * f32 + f32 on sm_80
    // CDNA-NEXT: mfma 16x16x4 (f32 * f32 + f32)
    // JSON: "instruction": null
    linalg.matmul ins(%x, %y : !single, !single) outs(%z : !single)
    // CHECK-NEXT: plain multiply-adds, since {{.*}} would not round each sum to f16: add in f32, or allow that with --fast-math
    // FAST: line [[#@LINE+1]]: linalg.matmul of 16x16x16: mma.sync
    linalg.matmul ins(%a, %b : !half, !half) outs(%c : !half)
    // CHECK-NEXT: linalg.matmul of 5x16x16: plain multiply-adds, since the sizes are no multiples of those of
    linalg.matmul ins(%short, %b : memref<5x16xf16>, !half) outs(%flat : memref<5x16xf32>)
  } {mapping = [#gpu.warp<x>]}
  // The second product reads what the first has written.
  // CHECK: warp barrier from line {{.*}}: read after write
  return
}

// CHECK-LABEL: kernel batches_kernel
// CHECK: linalg.batch_matmul of 16x16x16: {{mma.sync|mfma}}
// CHECK: linalg.batch_reduce_matmul of 16x16x16: {{mma.sync|mfma}}
!halves = memref<3x16x16xf16>
func.func @batches(%a: !halves, %b: !halves, %c: memref<3x16x16xf32>, %total: !single) {
  scf.forall (%warp) in (1) {
    linalg.batch_matmul ins(%a, %b : !halves, !halves) outs(%c : memref<3x16x16xf32>)
    linalg.batch_reduce_matmul ins(%a, %b : !halves, !halves) outs(%total : !single)
  } {mapping = [#gpu.warp<x>]}
  return
}

// The copy may read C, so each turn must store the sums. A buffer of the warp's own is known to be apart.
// CHECK-LABEL: kernel aliased_kernel
// CHECK: linalg.matmul
// CHECK-NOT: stay in registers
// CHECK: linalg.matmul {{.*}}; the sums stay in registers through the loop around it
func.func @aliased(%a: !single, %b: !single, %c: !single) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.forall (%warp) in (1) {
    %copy = memref.alloc() : !single
    scf.for %turn = %c0 to %c2 step %c1 {
      memref.copy %a, %copy : !single to !single
      linalg.matmul ins(%copy, %b : !single, !single) outs(%c : !single)
    }
    %sums = memref.alloc() : !single
    memref.copy %c, %sums : !single to !single
    scf.for %turn = %c0 to %c2 step %c1 {
      memref.copy %b, %copy : !single to !single
      linalg.matmul ins(%copy, %b : !single, !single) outs(%sums : !single)
    }
    memref.copy %sums, %c : !single to !single
  } {mapping = [#gpu.warp<x>]}
  return
}

// CHECK-LABEL: kernel reduced_kernel
// CHECK: vector.contract of 4x4x4: plain multiply-adds that the lanes do not share, since vector.extract needs all of its result
!small = vector<4x4xf32>
func.func @reduced(%a: memref<4x4xf32>, %corner: memref<f32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  scf.forall (%warp) in (1) {
    %x = vector.transfer_read %a[%c0, %c0], %zero : memref<4x4xf32>, !small
    %square = vector.contract #product %x, %x, %x : !small, !small into !small
    %first = vector.extract %square[0, 0] : f32 from !small
    memref.store %first, %corner[] : memref<f32>
  } {mapping = [#gpu.warp<x>]}
  return
}

// CHECK-LABEL: kernel masked_kernel
// CHECK: vector.contract of 4x4x4: plain multiply-adds that the lanes do not share, since it is under a mask
func.func @masked(%a: memref<4x4xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %mask = vector.constant_mask [4, 4, 3] : vector<4x4x4xi1>
  scf.forall (%warp) in (1) {
    %x = vector.transfer_read %a[%c0, %c0], %zero : memref<4x4xf32>, !small
    %square = vector.mask %mask { vector.contract #product %x, %x, %x : !small, !small into !small } : vector<4x4x4xi1> -> !small
    vector.transfer_write %square, %a[%c0, %c0] : !small, memref<4x4xf32>
  } {mapping = [#gpu.warp<x>]}
  return
}
