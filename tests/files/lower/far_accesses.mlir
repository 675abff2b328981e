// Accesses that start outside their buffer, and touch nothing there.
// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run rows =1,=0,9223372036854775807; run rows =1,=0,3; run halo =1,=0,-1; } | FileCheck %s
// RUN: done

// The second row's index must not wrap around into the buffer.
// CHECK: argument 0: 4x2xi32 [1, 1, 1, 1, 1, 1, ...] min 1, max 1,
// CHECK: argument 1: 2x2xi32 [9, 9, 9, 9]
// CHECK: argument 0: 4x2xi32 [1, 1, 1, 1, 1, 1, ...] min 1, max 5,
// CHECK: argument 1: 2x2xi32 [1, 1, 9, 9]
func.func @rows(%a: memref<4x2xi32>, %out: memref<2x2xi32>, %row: index) {
  %nine = arith.constant 9 : i32
  %fives = arith.constant dense<5> : vector<2x2xi32>
  scf.forall (%t) in (1) {
    %read = vector.transfer_read %a[%row, %t], %nine : memref<4x2xi32>, vector<2x2xi32>
    vector.store %read, %out[%t, %t] : memref<2x2xi32>, vector<2x2xi32>
    vector.transfer_write %fives, %a[%row, %t] : vector<2x2xi32>, memref<4x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [9, 1, 1, 1]
func.func @halo(%a: memref<8xi32>, %out: memref<4xi32>, %start: index) {
  %nines = arith.constant dense<9> : vector<4xi32>
  %mask = arith.constant dense<[false, true, true, true]> : vector<4xi1>
  scf.forall (%t) in (1) {
    %read = vector.maskedload %a[%start], %mask, %nines : memref<8xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    vector.store %read, %out[%t] : memref<4xi32>, vector<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
