// What the simulator's products do at the edges of their types.
// RUN: warpbound run %s --chip sm_80 --block 32 --args '=0,=0' | FileCheck %s

gpu.module @kernels {
  // A tf32 keeps 2^-10 beside 1 and drops 2^-11. Eight halves are added to 2048 before that is rounded to f16.
  // CHECK: argument 0: 2xf32 [4100.0, 2052.0]
  // Sums of integers saturate.
  // CHECK: argument 1: 1xi32 [2147483647]
  gpu.func @edges(%floats: memref<2xf32>, %integers: memref<1xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index

    %fine = arith.constant dense<1.00146484375> : vector<2x1xf32>
    %large = arith.constant dense<1024.0> : vector<1x1xf32>
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %cut = nvgpu.mma.sync(%fine, %large, %zeros) {mmaShape = [16, 8, 4], tf32Enabled}
      : (vector<2x1xf32>, vector<1x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    %first = vector.extract %cut[0, 0] : f32 from vector<2x2xf32>
    memref.store %first, %floats[%c0] : memref<2xf32>

    %halves = arith.constant dense<0.5> : vector<2x2xf16>
    %ones = arith.constant dense<1.0> : vector<1x2xf16>
    %coarse = arith.constant dense<2048.0> : vector<2x2xf16>
    %rounded = nvgpu.mma.sync(%halves, %ones, %coarse) {mmaShape = [16, 8, 8]}
      : (vector<2x2xf16>, vector<1x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %narrow = vector.extract %rounded[0, 0] : f16 from vector<2x2xf16>
    %second = arith.extf %narrow : f16 to f32
    memref.store %second, %floats[%c1] : memref<2xf32>

    %bytes = arith.constant dense<1> : vector<1x4xi8>
    %nearly = arith.constant dense<2147483640> : vector<1x2xi32>
    %full = nvgpu.mma.sync(%bytes, %bytes, %nearly) {mmaShape = [8, 8, 16]}
      : (vector<1x4xi8>, vector<1x4xi8>, vector<1x2xi32>) -> vector<1x2xi32>
    %third = vector.extract %full[0, 0] : i32 from vector<1x2xi32>
    memref.store %third, %integers[%c0] : memref<1xi32>
    gpu.return
  }
}
