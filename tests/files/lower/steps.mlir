// RUN: warpbound-opt %s --wb-map-forall --gpu-launch-sink-index-computations --gpu-kernel-outlining --rocdl-attach-target=chip=gfx1100 \
// RUN:   | warpbound-opt --pass-pipeline='builtin.module(wb-verify-launches,gpu.module(wb-infer-bounds,wb-optimize-indices,wb-convert-gpu-to-rocdl{bare-pointers},wb-amdgpu-attributes))' -o steps.mlir
// RUN: FileCheck %s < steps.mlir
// RUN: warpbound run steps.mlir --args =0,0 | grep -c "mean 0.015625"
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 -o once.mlir
// RUN: warpbound-opt once.mlir --wb-lower | cmp - once.mlir
// RUN: mlir-opt once.mlir --gpu-module-to-binary=format=isa --gpu-to-llvm | grep -c "reqntid 64"

// The steps compose, read the chip from the module, and leave what stock can finish.
// CHECK: llvm.func @f_kernel(%{{[a-z0-9]*}}: !llvm.ptr)
// CHECK-SAME: amdgpu-no-workitem-id-y
// CHECK-SAME: rocdl.reqd_work_group_size = array<i32: 64, 1, 1>
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%t) in (64) {
    memref.store %one, %m[%t] : memref<4096xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
