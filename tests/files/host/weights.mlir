// Weights are data that is uploaded once, however many kernels name them.
// RUN: warpbound run %s --chip sm_90 --check --traffic --args 4=1:1:1:1 | FileCheck %s
// RUN: warpbound run %s --chip gfx942 --check --traffic --args 4=1:1:1:1 | FileCheck %s

// CHECK: argument 0: 4xi32 [1, 4, 9, 16]
// CHECK: traffic: 32 bytes up, 16 down
memref.global "private" constant @weights : memref<4xi32> = dense_resource<blob>

func.func @main(%m: memref<4xi32>) {
  %outside = memref.get_global @weights : memref<4xi32>
  scf.forall (%i) in (4) {
    %x = memref.load %m[%i] : memref<4xi32>
    %w = memref.load %outside[%i] : memref<4xi32>
    %y = arith.muli %x, %w : i32
    memref.store %y, %m[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  scf.forall (%i) in (4) {
    %inside = memref.get_global @weights : memref<4xi32>
    %x = memref.load %m[%i] : memref<4xi32>
    %w = memref.load %inside[%i] : memref<4xi32>
    %y = arith.muli %x, %w : i32
    memref.store %y, %m[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

{-#
  dialect_resources: { builtin: { blob: "0x0400000001000000020000000300000004000000" } }
#-}
