// What stock's deallocation passes leave.
// RUN: warpbound run %s --chip sm_90 --check --args 4=1:2:3:4,true | FileCheck %s

// CHECK: argument 0: 4xi32 [1, 2, 3, 4]
// CHECK: result 0: 4xi32 [2, 4, 6, 8]
func.func @doubled(%x: memref<4xi32>, %is_owned: i1) -> memref<4xi32> {
  %own = bufferization.clone %x : memref<4xi32> to memref<4xi32>
  %other = bufferization.clone %x : memref<4xi32> to memref<4xi32>
  scf.forall (%i) in (4) {
    %a = memref.load %own[%i] : memref<4xi32>
    %b = memref.load %other[%i] : memref<4xi32>
    %sum = arith.addi %a, %b : i32
    memref.store %sum, %own[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  %kept = bufferization.dealloc (%own, %other : memref<4xi32>, memref<4xi32>) if (%is_owned, %is_owned)
      retain (%own : memref<4xi32>)
  return %own : memref<4xi32>
}
