// RUN: warpbound-opt %s --wb-lower="chip=sm_90 keep-host-code" | FileCheck %s
// RUN: warpbound run %s --chip gfx942 --args =0,5=0 --check | FileCheck %s --check-prefix=VALUES

// A size that the types fix, and what is computed from it, is no argument. A run-time size is one.
// CHECK: gpu.launch_func {{.*}} args(%arg0 : memref<2x3xindex>, %dim{{[_0-9]*}} : index){{$}}
// VALUES: argument 0: 2x3xi64 [1, 3, 5, 1, 3, 5]
func.func @sizes(%out: memref<2x3xindex>, %any: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = memref.dim %out, %c0 : memref<2x3xindex>
  %last = arith.subi %rows, %c1 : index
  %erased = memref.cast %out : memref<2x3xindex> to memref<?x?xindex>
  %columns = memref.dim %erased, %c1 : memref<?x?xindex>
  %length = memref.dim %any, %c0 : memref<?xf32>
  scf.forall (%i) in (%rows) {
    memref.store %last, %out[%i, %c0] : memref<2x3xindex>
    memref.store %columns, %out[%i, %c1] : memref<2x3xindex>
    memref.store %length, %out[%i, %c2] : memref<2x3xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}
