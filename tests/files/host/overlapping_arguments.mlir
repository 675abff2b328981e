// An argument may lie within an earlier one, and then does so on the device too.
// RUN: warpbound run %s --chip sm_90 --check --args 6=1:2:3:4:5:6,3@0+3,@0 | FileCheck %s
// RUN: refuses() { not warpbound run %s --chip sm_90 --args "$1" 2>&1 | grep -F "$2"; }
// RUN: refuses 6,3@0+4,_ '3xi32 does not fit from element 4 of the 6 of argument 0'
// RUN: refuses 6,@2,_ 'argument 2 is no earlier row-major memref'
// RUN: refuses 6,3@x,_ "'3@x' is no part of an argument"
// RUN: refuses 6,3,2@0 'argument 2 of '"'main'"' is memref<3xi32>: it is given 2xi32'

// CHECK:      argument 0: 6xi32 [1, 2, 3, 1, 4, 9]
// CHECK-NEXT: argument 1: 3xi32 [1, 4, 9]
// CHECK-NEXT: argument 2: 3xi32 [1, 2, 3]
// CHECK-NEXT: result 0: i32 9
func.func @main(%whole: memref<?xi32>, %to: memref<?xi32>, %from: memref<3xi32>) -> i32 {
  scf.forall (%i) in (3) {
    %a = memref.load %from[%i] : memref<3xi32>
    %b = arith.muli %a, %a : i32
    memref.store %b, %to[%i] : memref<?xi32>
  } {mapping = [#gpu.thread<x>]}
  %c5 = arith.constant 5 : index
  %last = memref.load %whole[%c5] : memref<?xi32>
  return %last : i32
}
