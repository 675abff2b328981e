// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run greatest 2x3=1:2:3:-4:5:-6,3x2=1:-1:2:0.5:-3:1,2x2=0:9:0:0; run masked 3=2:3:-4,3=5:7:100,=3
// RUN:   } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Contractions that do not add. Both sides of --check share the rewrite, so only the numbers here judge it.

// The products are 1, 4, -9; -1, 1, 3; -4, 10, 18; and 4, 2.5, -6.
// CHECK: argument 2: 2x2xf32 [4.0, 9.0, 18.0, 4.0]
func.func @greatest(%a: memref<2x3xf32>, %b: memref<3x2xf32>, %c: memref<2x2xf32>) {
  scf.forall (%t) in (1) {
    %lhs = vector.load %a[%t, %t] : memref<2x3xf32>, vector<2x3xf32>
    %rhs = vector.load %b[%t, %t] : memref<3x2xf32>, vector<3x2xf32>
    %acc = vector.load %c[%t, %t] : memref<2x2xf32>, vector<2x2xf32>
    %totals = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<maximumf>
    } %lhs, %rhs, %acc : vector<2x3xf32>, vector<3x2xf32> into vector<2x2xf32>
    vector.store %totals, %c[%t, %t] : memref<2x2xf32>, vector<2x2xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// The factors are extended first, so 3 * (2 * 5) * (-4 * 100) does not wrap.
// CHECK: argument 2: 1xi32 [-12000]
func.func @masked(%a: memref<3xi8>, %b: memref<3xi8>, %c: memref<1xi32>) {
  scf.forall (%t) in (1) {
    %lhs = vector.load %a[%t] : memref<3xi8>, vector<3xi8>
    %rhs = vector.load %b[%t] : memref<3xi8>, vector<3xi8>
    %acc = memref.load %c[%t] : memref<1xi32>
    %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
    %total = vector.mask %mask {
      vector.contract {
        indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
        iterator_types = ["reduction"], kind = #vector.kind<mul>
      } %lhs, %rhs, %acc : vector<3xi8>, vector<3xi8> into i32
    } : vector<3xi1> -> i32
    memref.store %total, %c[%t] : memref<1xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
