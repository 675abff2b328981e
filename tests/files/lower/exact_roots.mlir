// Square roots are correctly rounded in vectors of any rank, and need no library.
// RUN: warpbound compile %s --chip sm_90 --emit mlir | not grep __nv_
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=PTX --implicit-check-not=approx
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --args 2x2=4:16:64:0.25,=0,=9 | FileCheck %s
// RUN: done

// So does a module with no op of the vector dialect.
// RUN: echo 'gpu.module @m { gpu.func @k(%m: memref<vector<2x2xf32>>) kernel { %x = memref.load %m[] : memref<vector<2x2xf32>>
// RUN:   %y = math.sqrt %x : vector<2x2xf32> memref.store %y, %m[] : memref<vector<2x2xf32>> gpu.return } }' > plain.mlir
// RUN: warpbound compile plain.mlir --chip sm_90 | FileCheck %s --check-prefix=PTX

// PTX: sqrt.rn.f32
// CHECK: argument 0: 2x2xf32 [2.0, 4.0, 8.0, 0.5]
// CHECK: argument 1: 2x2xf32 [0.5, 0.25, 0.125, 2.0]
// CHECK: argument 2: {{.*}}3.0
func.func @f(%m: memref<2x2xf32>, %inverses: memref<2x2xf32>, %lone: memref<f32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  scf.forall (%t) in (1) {
    %x = vector.transfer_read %m[%t, %c0], %pad {in_bounds = [true, true]} : memref<2x2xf32>, vector<2x2xf32>
    %root = math.sqrt %x : vector<2x2xf32>
    %inverse = math.rsqrt %x : vector<2x2xf32>
    vector.transfer_write %root, %m[%t, %c0] {in_bounds = [true, true]} : vector<2x2xf32>, memref<2x2xf32>
    vector.transfer_write %inverse, %inverses[%t, %c0] {in_bounds = [true, true]} : vector<2x2xf32>, memref<2x2xf32>
    %y = vector.transfer_read %lone[], %pad : memref<f32>, vector<f32>
    %z = math.sqrt %y : vector<f32>
    vector.transfer_write %z, %lone[] : vector<f32>, memref<f32>
  } {mapping = [#gpu.thread<x>]}
  return
}
