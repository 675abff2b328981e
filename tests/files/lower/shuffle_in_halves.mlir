// RUN: for chip in sm_90 gfx942 "gfx1030 --wave-size 64"; do
// RUN:   warpbound run %s --chip $chip --save 0="${chip%% *}.npy" | FileCheck %s
// RUN: done
// RUN: cmp sm_90.npy gfx942.npy; cmp sm_90.npy gfx1030.npy

// The upper half of a wave64 shuffles among itself.
// CHECK: [1, 0, 3, 2,
func.func @main(%arg0: memref<64xi32>) {
  scf.forall (%arg1) in (64) {
    %0 = arith.index_cast %arg1 : index to i32
    %c1_i32 = arith.constant 1 : i32
    %c32_i32 = arith.constant 32 : i32
    %shuffleResult, %valid = gpu.shuffle  xor %0, %c1_i32, %c32_i32 : i32
    memref.store %shuffleResult, %arg0[%arg1] : memref<64xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
