// One source takes the matrix instruction of each chip, and has no load of C and no barrier in its loop.
// RUN: example=%S/../../../examples/warp_matmul.mlir
// RUN: for chip in sm_80 sm_90 gfx942 gfx1100 gfx1200; do warpbound run $example --chip $chip --check | grep -c 'agree with the sequential'; done
// RUN: has() { warpbound compile $example --chip $1 | grep -c "$2"; }
// RUN: has sm_80 mma.sync.aligned.m16n8k16; has sm_90 mma.sync.aligned.m16n8k16; has gfx942 v_mfma_f32_16x16x16
// RUN: has gfx1100 v_wmma_f32_16x16x16_f16; has gfx1200 v_wmma_f32_16x16x16_f16
// RUN: warpbound-opt $example --wb-map-forall=chip=sm_90 --canonicalize | FileCheck %s

// CHECK-NOT: memref.load
// CHECK: scf.for
// CHECK-NOT: {{memref.store|sync_lanes|xf32, strided}}
// CHECK: nvgpu.mma.sync
// CHECK-NOT: {{memref.store|sync_lanes}}
// CHECK: scf.yield
// CHECK: memref.store

// A block that is smaller than a warp leaves the product to one thread, and with no chip there are multiply-adds.
// RUN: warpbound run $example --chip gfx942 --block 32 --check --fast | grep -c 'agree with the sequential'
// RUN: warpbound explain $example --chip gfx942 --block 32 | grep -c 'do not share, since the block has no whole warp'
// RUN: warpbound-opt $example --wb-map-forall > mapped.mlir
// RUN: warpbound run $example --chip sm_90 --fast --save 2=c.npy
// RUN: warpbound run mapped.mlir --chip sm_90 --fast --expect 2=c.npy
