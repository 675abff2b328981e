// RUN: for entry in in_later_block out_of_branch; do
// RUN:   warpbound run %s --chip sm_90a --entry $entry --args =0 | FileCheck %s
// RUN: done
// The simulator has no op of a warpgroup, so that one is taken out once the barrier is placed.
// RUN: warpbound-opt %s --wb-lower=chip=sm_90a | grep -v setmaxregister > lowered.mlir
// RUN: warpbound run lowered.mlir --chip sm_90a --entry among_warpgroup --args =0 | FileCheck %s

// A call must not write the shared buffer while the last call's readers are at it. Flipping twice
// gives each thread its own number.
// CHECK: 128xi32 [0, 1, 2, 3,
!shared = memref<128xi32, #gpu.address_space<workgroup>>

func.func private @flip_in_later_block(%x: i32, %t: index, %other: index) -> i32 {
  %s = memref.alloc() : !shared
  cf.br ^swap
^swap:
  memref.store %x, %s[%t] : !shared
  gpu.barrier
  %v = memref.load %s[%other] : !shared
  return %v : i32
}
func.func private @flip_out_of_branch(%x: i32, %t: index, %other: index) -> i32 {
  %s = scf.execute_region -> !shared {
    %made = memref.alloc() : !shared
    scf.yield %made : !shared
  }
  memref.store %x, %s[%t] : !shared
  gpu.barrier
  %v = memref.load %s[%other] : !shared
  return %v : i32
}
func.func private @flip_among_warpgroup(%x: i32, %t: index, %other: index) -> i32 {
  %all = arith.constant 0xffffffff : i64
  %s = memref.alloc() : !shared
  nvvm.setmaxregister decrease 40
  memref.store %x, %s[%t] : !shared
  simt.sync_lanes %all
  %v = memref.load %s[%other] : !shared
  return %v : i32
}

func.func @in_later_block(%m: memref<128xi32>) {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %other = arith.xori %t, %c31 : index
    %x = arith.index_cast %t : index to i32
    %y = func.call @flip_in_later_block(%x, %t, %other) : (i32, index, index) -> i32
    %z = func.call @flip_in_later_block(%y, %t, %other) : (i32, index, index) -> i32
    memref.store %z, %m[%t] : memref<128xi32>
    gpu.terminator
  }
  return
}

func.func @out_of_branch(%m: memref<128xi32>) {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %other = arith.xori %t, %c31 : index
    %x = arith.index_cast %t : index to i32
    %y = func.call @flip_out_of_branch(%x, %t, %other) : (i32, index, index) -> i32
    %z = func.call @flip_out_of_branch(%y, %t, %other) : (i32, index, index) -> i32
    memref.store %z, %m[%t] : memref<128xi32>
    gpu.terminator
  }
  return
}

func.func @among_warpgroup(%m: memref<128xi32>) {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %other = arith.xori %t, %c31 : index
    %x = arith.index_cast %t : index to i32
    %y = func.call @flip_among_warpgroup(%x, %t, %other) : (i32, index, index) -> i32
    %z = func.call @flip_among_warpgroup(%y, %t, %other) : (i32, index, index) -> i32
    memref.store %z, %m[%t] : memref<128xi32>
    gpu.terminator
  }
  return
}
