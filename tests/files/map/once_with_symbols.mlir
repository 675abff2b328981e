// RUN: warpbound-opt %s --wb-map-forall -o mapped.mlir
// RUN: warpbound run mapped.mlir --chip sm_90 --args =0,=2,=0 | FileCheck %s

// Values that once-only code makes stay valid as affine symbols, for a bound and for an index.
// CHECK: argument 0: 4xi64 [2, 2, 0, 2]
// CHECK: argument 1: {{.*}}3
func.func @f(%marks: memref<4xi64>, %next: memref<i64>, %out: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %ticket = memref.atomic_rmw addi %one, %next[] : (i64, memref<i64>) -> i64
    %n = arith.index_cast %ticket : i64 to index
    affine.for %i = 0 to %n {
      affine.store %ticket, %marks[%i] : memref<4xi64>
    }
    %again = memref.load %next[] : memref<i64>
    %m = arith.index_cast %again : i64 to index
    affine.store %ticket, %marks[symbol(%m)] : memref<4xi64>
    scf.forall (%t) in (4) {
      memref.store %t, %out[%t] : memref<4xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  return
}
