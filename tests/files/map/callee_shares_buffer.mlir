// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// A function has one copy of a shared buffer, and each thread needs its own.
// CHECK: error: {{.*}}pass the buffer in
module {
  func.func private @g(%arg0: memref<64xi32>, %arg1: index) {
    %c0 = arith.constant 0 : index
    %alloc = memref.alloc() : memref<1xi32, #gpu.address_space<workgroup>>
    %0 = arith.index_cast %arg1 : index to i32
    memref.store %0, %alloc[%c0] : memref<1xi32, #gpu.address_space<workgroup>>
    %1 = memref.load %alloc[%c0] : memref<1xi32, #gpu.address_space<workgroup>>
    %2 = gpu.subgroup_reduce  add %1 uniform : (i32) -> i32
    memref.store %2, %arg0[%arg1] : memref<64xi32>
    return
  }
  func.func @f(%arg0: memref<64xi32>) {
    scf.forall (%arg1) in (64) {
      func.call @g(%arg0, %arg1) : (memref<64xi32>, index) -> ()
    } {mapping = [#gpu.thread<x>]}
    return
  }
}
