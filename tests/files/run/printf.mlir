// Both vendors print, AMD in batches of seven values. What is printed before a fault is kept.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --block 1 --args =0,-3,0 | FileCheck %s
// RUN:   not warpbound run %s --chip $chip --block 1 --args =0,-3,2 > out 2> error
// RUN:   FileCheck %s < out; grep out-of-bounds error
// RUN: done
// CHECK: 100% plain
// CHECK-NEXT: -3 fffffffd 0.5 -3 -3 -3 -3 0.50%  -3 end
// CHECK-NOT: plain
gpu.module @m {
  gpu.func @k(%out: memref<2xi32>, %n: i32, %at: index) kernel {
    %half = arith.constant 0.5 : f32
    %long = arith.extsi %n : i32 to i64
    gpu.printf "100%% plain\n"
    gpu.printf "%d %x %g %ld %d %d %d %.2f%% %3d end\n", %n, %n, %half, %long, %n, %n, %n, %half, %n
        : i32, i32, f32, i64, i32, i32, i32, f32, i32
    memref.store %n, %out[%at] : memref<2xi32>
    gpu.return
  }
}
