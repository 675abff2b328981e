// RUN: for chip in sm_90 gfx942 gfx1100; do warpbound run %s --chip $chip --strict --block 4 --args =0,=0,=0 | FileCheck %s; done

// Two groups run each op together, with masks of their own.
// CHECK: [10, 11, 10, 11]
// The index wraps in its segment, and a lane outside the mask gives zero.
// CHECK: [0, 11, 0, 13]
// CHECK: [10, 0, 12, 0]
gpu.module @m {
  gpu.func @k(%firsts: memref<4xi32>, %shuffled: memref<4xi32>, %left: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %lane = arith.index_cast %t : index to i32
    %ten = arith.constant 10 : i32
    %value = arith.addi %lane, %ten : i32
    %odd = arith.trunci %lane : i32 to i1
    %odds = arith.constant 10 : i64
    %evens = arith.constant 5 : i64
    %mask = arith.select %odd, %odds, %evens : i64
    %first = simt.read_first_lane %mask, %value : i32
    memref.store %first, %firsts[%t] : memref<4xi32>
    %seven = arith.constant 7 : i32
    %two = arith.constant 2 : i32
    %read = simt.shuffle_idx %mask, %value, %seven, %two : i32
    memref.store %read, %shuffled[%t] : memref<4xi32>
    scf.if %odd { simt.exit }
    memref.store %value, %left[%t] : memref<4xi32>
    gpu.return
  }
}
