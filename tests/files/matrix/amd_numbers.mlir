// What the simulator's products do at the edges of their types, and that it refuses what it does not model.
// RUN: warpbound run %s --chip gfx1200 --entry edges --block 32 --args '=0,=0' | FileCheck %s
// RUN: not warpbound run %s --chip gfx1200 --entry sparse --block 32 2>&1 | FileCheck %s --check-prefix=SPARSE

gpu.module @kernels {
  // The largest f8E4M3FN is 448, and the code above it is no number.
  // CHECK: argument 0: 2xf32 [7168.0, NaN]
  // Sums of integers wrap, unless they are clamped.
  // CHECK: argument 1: 2xi32 [-2147483640, 2147483647]
  gpu.func @edges(%floats: memref<2xf32>, %integers: memref<2xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index

    %ones = arith.constant dense<1.0> : vector<8xf8E4M3FN>
    %largest = arith.constant dense<448.0> : vector<8xf8E4M3FN>
    %beyond = arith.constant dense<0x7F> : vector<8xf8E4M3FN>
    %zeros = arith.constant dense<0.0> : vector<8xf32>
    %finite = amdgpu.wmma 16x16x16 %largest * %ones + %zeros : vector<8xf8E4M3FN>, vector<8xf8E4M3FN>, vector<8xf32>
    %invalid = amdgpu.wmma 16x16x16 %beyond * %ones + %zeros : vector<8xf8E4M3FN>, vector<8xf8E4M3FN>, vector<8xf32>
    %first = vector.extract %finite[0] : f32 from vector<8xf32>
    %second = vector.extract %invalid[0] : f32 from vector<8xf32>
    memref.store %first, %floats[%c0] : memref<2xf32>
    memref.store %second, %floats[%c1] : memref<2xf32>

    %bytes = arith.constant dense<1> : vector<8xi8>
    %nearly = arith.constant dense<2147483640> : vector<8xi32>
    %wrapped = amdgpu.wmma 16x16x16 %bytes * %bytes + %nearly : vector<8xi8>, vector<8xi8>, vector<8xi32>
    %clamped = amdgpu.wmma 16x16x16 %bytes * %bytes + %nearly {clamp} : vector<8xi8>, vector<8xi8>, vector<8xi32>
    %third = vector.extract %wrapped[0] : i32 from vector<8xi32>
    %fourth = vector.extract %clamped[0] : i32 from vector<8xi32>
    memref.store %third, %integers[%c0] : memref<2xi32>
    memref.store %fourth, %integers[%c1] : memref<2xi32>
    gpu.return
  }

  gpu.func @sparse(%out: memref<8xf32>) kernel {
    %c0 = arith.constant 0 : index
    %a = arith.constant dense<1.0> : vector<8xf16>
    %b = arith.constant dense<1.0> : vector<16xf16>
    %c = arith.constant dense<0.0> : vector<8xf32>
    %places = arith.constant 0x4444 : i16
    // SPARSE: amd_numbers.mlir:[[#@LINE+1]]:10: error: the simulator cannot model 'llvm.amdgcn.swmmac
    %d = llvm.call_intrinsic "llvm.amdgcn.swmmac.f32.16x16x32.f16"(%a, %b, %c, %places)
      : (vector<8xf16>, vector<16xf16>, vector<8xf32>, i16) -> vector<8xf32>
    vector.store %d, %out[%c0] : memref<8xf32>, vector<8xf32>
    gpu.return
  }
}
