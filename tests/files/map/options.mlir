// RUN: warpbound-opt %s --wb-map-forall="sync-after-distribute=false every-thread block-dims=32,2,1" > out.mlir
// RUN: FileCheck %s < out.mlir
// RUN: for bad in block-dims=0,1,1:minimum block-dims=64,1:"needs 3" block-dims=64,32,1:2048 \
// RUN:     grid-dims=1,70000,1:65535 wave-size=0:"warp size is 0" block-dims=a,b,c:"whole numbers"; do
// RUN:   not warpbound-opt %s --wb-map-forall="${bad%:*}" 2> error; grep -q "options.mlir:.*error: .*${bad#*:}" error
// RUN: done

// CHECK: gpu.launch
// CHECK-NOT: {{scf.if|barrier}}
func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    memref.store %one, %m[%b] : memref<4096xi32>
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<linear_dim_0>]}
  } {mapping = [#gpu.block<x>]}
  return
}
