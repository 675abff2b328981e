// A call resolves to any device module's definition, and never to the host's C library.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --block 1 --args 2=0:0 | FileCheck %s
// RUN:   sed '/^gpu.module @library/,$d' %s | not warpbound run --chip $chip --block 1 2>&1 | FileCheck %s --check-prefix=ALONE
// RUN: done
// CHECK: argument 0: 2xf32 [5.0, 1.0]
// ALONE: :[[#@LINE+7]]:10: error: 'cosf' is used in device code but has no definition there
gpu.module @m {
  func.func private @cosf(f32) -> f32
  gpu.func @k(%m: memref<2xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = memref.load %m[%c0] : memref<2xf32>
    %y = func.call @cosf(%x) : (f32) -> f32
    %z = math.cos %x : f32
    memref.store %y, %m[%c0] : memref<2xf32>
    memref.store %z, %m[%c1] : memref<2xf32>
    gpu.return
  }
}
gpu.module @library {
  func.func @cosf(%x: f32) -> f32 {
    %five = arith.constant 5.0 : f32
    return %five : f32
  }
}
