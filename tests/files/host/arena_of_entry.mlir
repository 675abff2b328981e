// A kernel whose buffers are in dynamic shared memory gets that memory when it is the entry, before the user's own.
// RUN: warpbound run %s --chip sm_90 --block 2 --shared-bytes 4 --args =0 | FileCheck %s
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 | tee lowered.mlir | grep -c wb.arena_bytes
// RUN: warpbound run lowered.mlir --block 2 --shared-bytes 4 --args 2xi32=0 | FileCheck %s
// RUN: not warpbound run %s --chip sm_90 --block 2 --args =0 2>&1 | grep 'out-of-bounds write of 4 bytes at byte 65536'

// CHECK: argument 0: 2xi32 [8, 7]
!tile = memref<16384xi32, #gpu.address_space<workgroup>>
!cell = memref<i32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @swap(%out: memref<2xi32>) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %seven = arith.constant 7 : i32
    %t = gpu.thread_id x
    %id = arith.index_cast %t : index to i32
    %bytes = gpu.dynamic_shared_memory : !bytes
    %cell = memref.view %bytes[%c0][] : !bytes to !cell
    memref.store %seven, %cell[] : !cell
    %mine = affine.apply affine_map<(t) -> (16383 * t)>(%t)
    %other = affine.apply affine_map<(t) -> (16383 - 16383 * t)>(%t)
    memref.store %id, %tile[%mine] : !tile
    gpu.barrier
    %a = memref.load %tile[%other] : !tile
    %b = memref.load %cell[] : !cell
    %sum = arith.addi %a, %b : i32
    memref.store %sum, %out[%t] : memref<2xi32>
    gpu.return
  }
}
