// Shared buffers that would not fit side by side take over each other's dead storage, across a barrier.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --args =0,=0 | FileCheck %s --check-prefix=VALUES
// RUN:   warpbound compile %s --chip $chip --manifest launch.json > /dev/null
// RUN:   FileCheck %s < launch.json
// RUN: done

// The small buffer lives throughout, so it keeps its own 16 bytes.
// CHECK: "shared_bytes": 40016,
// CHECK-NEXT: "arena_bytes": 0,
// VALUES: argument 0: 10000xi64 [9999, 9998, 9997,
// VALUES: argument 1: 10000xi64 [20005, 20004, 20001,
#reversed = affine_map<(t) -> (9999 - t)>
func.func @f(%first: memref<10000xindex>, %second: memref<10000xindex>) {
  %seven = arith.constant 7 : i32
  scf.forall (%b) in (1) {
    %small = memref.alloc() : memref<4xi32>
    %early = memref.alloc() : memref<10000xi32>
    %late = memref.alloc() : memref<10000xi32>
    scf.forall (%t) in (4) {
      %x = arith.index_cast %t : index to i32
      %y = arith.addi %x, %seven : i32
      memref.store %y, %small[%t] : memref<4xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (10000) {
      %x = arith.index_cast %t : index to i32
      memref.store %x, %early[%t] : memref<10000xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (10000) {
      %from = affine.apply #reversed(%t)
      %x = memref.load %early[%from] : memref<10000xi32>
      %y = arith.index_cast %x : i32 to index
      memref.store %y, %first[%t] : memref<10000xindex>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (10000) {
      %x = arith.index_cast %t : index to i32
      %y = arith.addi %x, %x : i32
      memref.store %y, %late[%t] : memref<10000xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (10000) {
      %from = affine.apply #reversed(%t)
      %parity = affine.apply affine_map<(t) -> (t mod 2)>(%t)
      %x = memref.load %late[%from] : memref<10000xi32>
      %y = memref.load %small[%parity] : memref<4xi32>
      %sum = arith.addi %x, %y : i32
      %z = arith.index_cast %sum : i32 to index
      memref.store %z, %second[%t] : memref<10000xindex>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
