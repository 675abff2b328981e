// RUN: warpbound run %s --chip sm_90 --strict --args =0 --block 64 | FileCheck %s

// A workgroup buffer is shared, also where only some threads make it.
// CHECK: [1, 0, 3, 2,
module {
  func.func @f(%arg0: memref<32xi32>) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    scf.forall (%arg1) in (1) {
      %thread_id_x = gpu.thread_id  x
      %0 = arith.cmpi ult, %thread_id_x, %c32 : index
      scf.if %0 {
        %alloc = memref.alloc() : memref<32xi32, #gpu.address_space<workgroup>>
        %1 = arith.index_cast %thread_id_x : index to i32
        memref.store %1, %alloc[%thread_id_x] : memref<32xi32, #gpu.address_space<workgroup>>
        %c4294967295_i64 = arith.constant 4294967295 : i64
        simt.sync_lanes %c4294967295_i64
        %2 = arith.xori %thread_id_x, %c1 : index
        %3 = memref.load %alloc[%2] : memref<32xi32, #gpu.address_space<workgroup>>
        memref.store %3, %arg0[%thread_id_x] : memref<32xi32>
      }
    } {mapping = [#gpu.block<x>]}
    return
  }
}
