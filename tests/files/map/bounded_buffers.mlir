// RUN: for entry in assumed_here asserted_first; do
// RUN:   warpbound run %s --chip sm_90 --check --entry $entry --args _,20
// RUN: done
// RUN: warpbound run %s --chip sm_90 --check --entry lesser_by_select --args _,40
// RUN: warpbound explain %s --chip sm_90 | FileCheck %s

// CHECK: buffer of 520 bytes
func.func @assumed_here(%out: memref<64xindex>, %n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  scf.forall (%b) in (2) {
    %is_small = arith.cmpi ule, %n, %c64 : index
    llvm.intr.assume %is_small : i1
    %size = arith.addi %n, %c1 : index
    %tile = memref.alloc(%size) : memref<?xindex>
    scf.forall (%i) in (%size) { memref.store %i, %tile[%i] : memref<?xindex> } {mapping = [#gpu.thread<x>]}
    %last = memref.load %tile[%n] : memref<?xindex>
    memref.store %last, %out[%b] : memref<64xindex>
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK: buffer of 512 bytes
func.func @asserted_first(%out: memref<64xindex>, %n: index) {
  %c64 = arith.constant 64 : index
  %is_small = arith.cmpi ule, %n, %c64 : index
  cf.assert %is_small, "too large"
  llvm.intr.assume %is_small : i1
  scf.forall (%b) in (2) {
    %tile = memref.alloc(%n) : memref<?xindex>
    scf.forall (%i) in (%n) { memref.store %i, %tile[%i] : memref<?xindex> } {mapping = [#gpu.thread<x>]}
    %value = memref.load %tile[%b] : memref<?xindex>
    memref.store %value, %out[%b] : memref<64xindex>
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK: buffer of 256 bytes
func.func @lesser_by_select(%out: memref<64xindex>, %n: index) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  scf.forall (%b) = (0) to (%n) step (32) {
    %rest = arith.subi %n, %b : index
    %is_last = arith.cmpi slt, %rest, %c32 : index
    %size = arith.select %is_last, %rest, %c32 : index
    %tile = memref.alloc(%size) : memref<?xindex>
    scf.forall (%i) in (%size) { memref.store %size, %tile[%i] : memref<?xindex> } {mapping = [#gpu.thread<x>]}
    %value = memref.load %tile[%c1] : memref<?xindex>
    memref.store %value, %out[%b] : memref<64xindex>
  } {mapping = [#gpu.block<x>]}
  return
}
