// Bank conflicts. A tile of 32 x 32 words is written by rows and read by columns, 32 lanes to a phase.
// RUN: warpbound run %s --entry transpose --chip sm_90 --profile | FileCheck %s --check-prefix=PLAIN -D#REQUESTS=32
// RUN: warpbound run %s --entry transpose --chip gfx942 --profile | FileCheck %s --check-prefix=PLAIN -D#REQUESTS=16
// RUN: warpbound run %s --entry transpose --chip gfx950 --profile | FileCheck %s --check-prefix=WIDE-BANKS
// RUN: sed 's/^!tile = memref<32x32/!tile = memref<32x33/' %s > padded.mlir
// RUN: warpbound run padded.mlir --entry transpose --chip sm_90 --profile | FileCheck %s --check-prefix=PADDED
// RUN: warpbound run padded.mlir --entry transpose --chip gfx942 --profile | FileCheck %s --check-prefix=PADDED
// RUN: warpbound run %s --entry vectors --chip sm_90 --profile | FileCheck %s --check-prefix=NV
// RUN: warpbound run %s --entry vectors --chip gfx942 --profile | FileCheck %s --check-prefix=CDNA
// RUN: warpbound run %s --entry counter --chip sm_90 --profile | FileCheck %s --check-prefix=ATOMIC
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>

// A column lies in one bank, so each of the 32 columns takes 32 passes.
// PLAIN: shared store 4 [[#REQUESTS]] 32 32
// PLAIN: shared load 4 [[#REQUESTS]] 1024 32
// PLAIN: worst line: {{.*}}: bank conflicts, 1024 passes where 32 would do
// With 64 banks a whole wave is one phase, and its two columns lie in two banks each.
// WIDE-BANKS: shared store 4 16 16 16
// WIDE-BANKS: shared load 4 16 256 16
// PADDED: shared store 4 {{32|16}} 32 32
// PADDED: shared load 4 {{32|16}} 32 32
// PADDED: no line wastes a sector, a pass or a lane
func.func @transpose(%in: memref<32x32xf32>, %out: memref<32x32xf32>) {
  scf.forall (%block) in (1) {
    %tile = memref.alloc() : !tile
    scf.forall (%y, %x) in (32, 32) {
      %value = memref.load %in[%y, %x] : memref<32x32xf32>
      memref.store %value, %tile[%y, %x] : !tile
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    scf.forall (%y, %x) in (32, 32) {
      %value = memref.load %tile[%x, %y] : !tile
      memref.store %value, %out[%y, %x] : memref<32x32xf32>
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// With 16 bytes to a lane, 64 threads are 8 phases.
!quads = memref<128xvector<4xf32>, #gpu.address_space<workgroup>>
func.func @vectors(%in: memref<64xf32>, %out: memref<64xf32>) {
  scf.forall (%block) in (1) {
    %quads = memref.alloc() {alignment = 16} : !quads
    scf.forall (%i) in (128) {
      %at_value = affine.apply affine_map<(i) -> (i mod 64)>(%i)
      %value = memref.load %in[%at_value] : memref<64xf32>
      %quad = vector.broadcast %value : f32 to vector<4xf32>
      // NV: shared store 16 4 16 16
      // CDNA: shared store 16 2 16 16
      memref.store %quad, %quads[%i] : !quads
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%i) in (64) {
      %at_apart = affine.apply affine_map<(i) -> (i * 2)>(%i)
      // Eight lanes span the banks twice.
      // NV: {{^ *}}[[#@LINE+2]] {{.*}} shared load 16 2 16 8
      // CDNA: {{^ *}}[[#@LINE+1]] {{.*}} shared load 16 1 16 8
      %apart = memref.load %quads[%at_apart] : !quads
      %at_paired = affine.apply affine_map<(i) -> (i floordiv 2)>(%i)
      // Neighbours read the same, for which NVIDIA joins two phases.
      // NV: {{^ *}}[[#@LINE+2]] {{.*}} shared load 16 2 4 4
      // CDNA: {{^ *}}[[#@LINE+1]] {{.*}} shared load 16 1 8 8
      %paired = memref.load %quads[%at_paired] : !quads
      %at_rows = affine.apply affine_map<(i) -> (i + (i floordiv 16) * 4)>(%i)
      // Lanes 0 to 3 and 20 to 23 are in the same banks, and only CDNA serves them together.
      // NV: {{^ *}}[[#@LINE+2]] {{.*}} shared load 16 2 8 8
      // CDNA: {{^ *}}[[#@LINE+1]] {{.*}} shared load 16 1 16 8
      %rows = memref.load %quads[%at_rows] : !quads
      %0 = arith.addf %apart, %paired : vector<4xf32>
      %1 = arith.addf %0, %rows : vector<4xf32>
      %sum = vector.reduction <add>, %1 : vector<4xf32> into f32
      memref.store %sum, %out[%i] : memref<64xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Lanes that update one word take turns: here 8 for each of 4 words.
// ATOMIC: shared atomic 4 1 8 1
!counts = memref<4xi32, #gpu.address_space<workgroup>>
func.func @counter(%in: memref<32xi32>, %out: memref<4xi32>) {
  scf.forall (%block) in (1) {
    %counts = memref.alloc() : !counts
    memref.copy %out, %counts : memref<4xi32> to !counts
    scf.forall (%i) in (32) {
      %value = memref.load %in[%i] : memref<32xi32>
      %bin = affine.apply affine_map<(i) -> (i mod 4)>(%i)
      %old = memref.atomic_rmw addi %value, %counts[%bin] : (i32, !counts) -> i32
    } {mapping = [#gpu.thread<x>]}
    memref.copy %counts, %out : !counts to memref<4xi32>
  } {mapping = [#gpu.block<x>]}
  return
}
