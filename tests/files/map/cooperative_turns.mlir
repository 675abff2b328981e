// RUN: warpbound run %s --chip sm_90 --strict | FileCheck %s

// 40 iterations stride over 32 warps, whose buffers are used again.
// CHECK: block 1024x1x1
module {
  func.func @f(%arg0: memref<40x32xi32>) {
    %c1 = arith.constant 1 : index
    scf.forall (%arg1) in (40) {
      %alloc = memref.alloc() : memref<32xi32>
      %0 = gpu.lane_id
      %1 = memref.load %arg0[%arg1, %0] : memref<40x32xi32>
      memref.store %1, %alloc[%0] : memref<32xi32>
      %c4294967295_i64 = arith.constant 4294967295 : i64
      simt.sync_lanes %c4294967295_i64
      %2 = arith.xori %0, %c1 : index
      %3 = memref.load %alloc[%2] : memref<32xi32>
      memref.store %3, %arg0[%arg1, %0] : memref<40x32xi32>
    } {mapping = [#gpu.warp<x>]}
    return
  }
}
