// RUN: for entry in converge after_branches striding; do
// RUN:   warpbound-opt %s --wb-map-forall='block-dims=64,1,1' | warpbound run --chip sm_90 --entry $entry --args =1 | FileCheck %s
// RUN: done

// No reduction here is marked `uniform`, but all threads can be seen to reach each.
// CHECK: min 64, max 64

// The loop ends on a total, which is the same for all.
func.func @converge(%m: memref<64xi32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %limit = arith.constant 64 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %x = memref.load %m[%tx] : memref<64xi32>
    %total = scf.while (%v = %x) : (i32) -> i32 {
      %sum = gpu.all_reduce add %v {} : (i32) -> i32
      %more = arith.cmpi slt, %sum, %limit : i32
      scf.condition(%more) %sum : i32
    } do {
    ^bb0(%v: i32):
      scf.yield %v : i32
    }
    memref.store %total, %m[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}

// The threads part, but have met again.
func.func @after_branches(%m: memref<64xi32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %is_first = arith.cmpi ult, %tx, %c1 : index
    cf.cond_br %is_first, ^load, ^sum(%one : i32)
  ^load:
    %x = memref.load %m[%tx] : memref<64xi32>
    cf.br ^sum(%x : i32)
  ^sum(%v: i32):
    %always = arith.cmpi ult, %tx, %c64 : index
    scf.if %always {
      %sum = gpu.all_reduce add %v {} : (i32) -> i32
      memref.store %sum, %m[%tx] : memref<64xi32>
    }
    gpu.terminator
  }
  return
}

// Once mapped, each thread starts the loop at its own id, but all make two turns.
func.func @striding(%m: memref<128xi32>) {
  scf.forall (%t) in (128) {
    %x = memref.load %m[%t] : memref<128xi32>
    %sum = gpu.all_reduce add %x {} : (i32) -> i32
    memref.store %sum, %m[%t] : memref<128xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
