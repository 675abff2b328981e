// RUN: warpbound-opt %s -o text.mlir
// RUN: warpbound-opt %s --emit-bytecode | warpbound-opt | cmp - text.mlir
// RUN: warpbound-opt %s --mlir-print-op-generic | warpbound-opt | cmp - text.mlir
// RUN: FileCheck %s < text.mlir

func.func @all(%p: i1, %x: vector<3xf16>, %i: i32) {
  // CHECK: %[[M:.*]] = simt.lane_mask{{$}}
  %m = simt.lane_mask
  // CHECK-NEXT: simt.ballot %[[M]], %arg0{{$}}
  %b = simt.ballot %m, %p
  // CHECK-NEXT: simt.read_first_lane %[[M]], %arg1 : vector<3xf16>
  %f = simt.read_first_lane %m, %x : vector<3xf16>
  // CHECK-NEXT: simt.shuffle_idx %[[M]], %arg1, %arg2, %arg2 : vector<3xf16>
  %s = simt.shuffle_idx %m, %x, %i, %i : vector<3xf16>
  // CHECK-NEXT: simt.sync_lanes %[[M]]
  simt.sync_lanes %m
  // CHECK-NEXT: simt.suspend
  simt.suspend
  // CHECK-NEXT: simt.exit
  simt.exit
  return
}
