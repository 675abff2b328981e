// RUN: warpbound run %s --chip sm_90 | FileCheck %s

// The second call must not write the buffer while the first one's readers are at it.
// CHECK: 64xi32 [0, 1, 2,
func.func private @flip(%x: i32) -> i32 {
  %c63 = arith.constant 63 : index
  %t = gpu.thread_id x
  %s = memref.alloc() : memref<64xi32, #gpu.address_space<workgroup>>
  memref.store %x, %s[%t] : memref<64xi32, #gpu.address_space<workgroup>>
  gpu.barrier
  %r = arith.subi %c63, %t : index
  %v = memref.load %s[%r] : memref<64xi32, #gpu.address_space<workgroup>>
  return %v : i32
}
func.func @f(%m: memref<64xi32>) {
  scf.forall (%b) in (1) {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %y = func.call @flip(%x) : (i32) -> i32
    %z = func.call @flip(%y) : (i32) -> i32
    scf.forall (%i) in (64) { memref.store %z, %m[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
