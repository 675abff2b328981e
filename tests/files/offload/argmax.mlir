// Threads share an argmax, yet ties, signed zeros and NaNs come out as in the source. Each row is made from its number:
// 0 has its maximum three times, 1 has only zeros of both signs, 2 has a NaN before its maximum, and 3 has only -inf.
// RUN: for chip in sm_90 gfx942; do for columns in 700 20000; do
// RUN:   sed "s/700/$columns/g" %s | warpbound run --chip $chip --check --strict | FileCheck %s
// RUN: done; done

// CHECK: block 256x1x1
// CHECK: result 0: 4xf32 [9.0, 0.0, NaN, -inf]
// CHECK: result 1: 4xi64 [130, 0, 130, -1]
// CHECK: result 2: 4xf32 [9.0, -0.0, 9.0, -inf]
#element = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f() -> (tensor<4xf32>, tensor<4xi64>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %c130 = arith.constant 130 : index
  %c170 = arith.constant 170 : index
  %c200 = arith.constant 200 : index
  %usual = arith.constant dense<[1.0, -0.0, 1.0, 0xFF800000]> : tensor<4xf32>
  %peak = arith.constant dense<[9.0, 0.0, 9.0, 0xFF800000]> : tensor<4xf32>
  %odd = arith.constant dense<[1.0, 0.0, 0x7FC00000, 0xFF800000]> : tensor<4xf32>
  %x = tensor.generate {
  ^bb0(%i: index, %j: index):
    %phase = arith.remui %j, %c200 : index
    %is_peak = arith.cmpi eq, %phase, %c130 : index
    %is_odd = arith.cmpi eq, %j, %c170 : index
    %u = tensor.extract %usual[%i] : tensor<4xf32>
    %p = tensor.extract %peak[%i] : tensor<4xf32>
    %o = tensor.extract %odd[%i] : tensor<4xf32>
    %plain = arith.select %is_peak, %p, %u : f32
    %element = arith.select %is_odd, %o, %plain : f32
    tensor.yield %element : f32
  } : tensor<4x700xf32>
  %least = arith.constant dense<0xFF800000> : tensor<4xf32>
  %nowhere = arith.constant dense<-1> : tensor<4xi64>
  // As torch-mlir writes it.
  %best:2 = linalg.generic {indexing_maps = [#element, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x700xf32>) outs(%least, %nowhere : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%in: f32, %most: f32, %where: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %greater = arith.maximumf %in, %most : f32
    %wins = arith.cmpf ogt, %in, %most : f32
    %place = arith.select %wins, %here, %where : i64
    linalg.yield %greater, %place : f32, i64
  } -> (tensor<4xf32>, tensor<4xi64>)
  %first = linalg.reduce ins(%x : tensor<4x700xf32>) outs(%least : tensor<4xf32>) dimensions = [1] (%in: f32, %most: f32) {
    %wins = arith.cmpf ogt, %in, %most : f32
    %greater = arith.select %wins, %in, %most : f32
    linalg.yield %greater : f32
  }
  return %best#0, %best#1, %first : tensor<4xf32>, tensor<4xi64>, tensor<4xf32>
}
