// Beside GPU code, offloading is off unless it is asked for, and it leaves the user's mapping alone.
// RUN: not warpbound run %s --chip sm_90 2>&1 | FileCheck %s --check-prefix=OFF
// RUN: warpbound run %s --chip sm_90 --offload --check --args 7=0,300=2 | FileCheck %s
// RUN: warpbound-opt %s --wb-lower="chip=gfx942 offload" | grep -c gpu.launch_func | grep -x 2
// RUN: warpbound-opt %s --wb-lower=chip=gfx942 | grep -c gpu.launch_func | grep -x 1
// RUN: sed '/scf.forall/d' %s > tensors.mlir
// RUN: warpbound explain tensors.mlir --chip sm_90 | FileCheck %s --check-prefix=EXPLAINED
// RUN: not warpbound compile tensors.mlir --chip sm_90 --no-offload 2>&1 | FileCheck %s --check-prefix=NONE

// OFF: error: 'f' takes tensor<300xi32>
// CHECK: block 7x1x1
// CHECK: grid 2x1x1, block 256x1x1
// CHECK: result 0: 300xi32 {{.*}} min 4, max 4
// EXPLAINED: grid 2 x 1 x 1
// NONE: error: there is no GPU code here
func.func @f(%m: memref<7xindex>, %x: tensor<300xi32>) -> tensor<300xi32> {
  scf.forall (%i) in (7) { memref.store %i, %m[%i] : memref<7xindex> } {mapping = [#gpu.thread<x>]}
  %square = linalg.mul ins(%x, %x : tensor<300xi32>, tensor<300xi32>) outs(%x : tensor<300xi32>) -> tensor<300xi32>
  return %square : tensor<300xi32>
}
