// RUN: warpbound run %s --chip sm_90 --check --args =7,=1,2147483648 | FileCheck %s

// CHECK: argument 1: 4xi8 [7, 7, 7, 7]
func.func @f(%b: memref<4xi8>, %o: memref<4xi8>, %n: index) {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0 : i8
  %a = memref.reinterpret_cast %b to offset: [0], sizes: [%n], strides: [1] : memref<4xi8> to memref<?xi8>
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %a[%c0], %z : memref<?xi8>, vector<4xi8>
    vector.store %v, %o[%c0] : memref<4xi8>, vector<4xi8>
  } {mapping = [#gpu.thread<x>]}
  return
}
