// A body may call, loop and read a fused tensor or a memref. Narrow, wide, unsigned and vector elements reduce too.
// RUN: for chip in sm_90 gfx942; do for entry in nested unusual; do
// RUN:   warpbound run %s --chip $chip --check --strict --entry $entry 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: done; done

// CHECK: launch
// CHECK: check passed: the results agree with the sequential meaning

func.func private @squash(%x: f32) -> f32 {
  %y = math.tanh %x : f32
  return %y : f32
}

func.func @nested(%x: tensor<40xf32>, %limits: memref<40xf32>) -> tensor<40xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %doubled = arith.addf %x, %x : tensor<40xf32>
  %y = linalg.map ins(%x : tensor<40xf32>) outs(%x : tensor<40xf32>) (%own: f32, %unused: f32) {
    %i = linalg.index 0 : index
    %start = func.call @squash(%own) : (f32) -> f32
    %last = scf.for %j = %c0 to %i step %c1 iter_args(%so_far = %start) -> f32 {
      %earlier = tensor.extract %doubled[%j] : tensor<40xf32>
      %limit = memref.load %limits[%i] : memref<40xf32>
      %raised = arith.addf %so_far, %earlier : f32
      %next = arith.minimumf %raised, %limit : f32
      scf.yield %next : f32
    }
    linalg.yield %last : f32
  }
  return %y : tensor<40xf32>
}

func.func @unusual(%x: tensor<3x200xi64>, %bytes: tensor<5x3xui8>) -> (tensor<3xi64>, tensor<3xi64>, i64, tensor<3x5xui8>) {
  %c1 = arith.constant 1 : index
  %wide = arith.extsi %x : tensor<3x200xi64> to tensor<3x200xi128>
  %wide_ones = arith.constant dense<1> : tensor<3xi128>
  %wide_sums = linalg.reduce { arith.addi } ins(%wide : tensor<3x200xi128>) outs(%wide_ones : tensor<3xi128>) dimensions = [1]
  %first = arith.trunci %wide_sums : tensor<3xi128> to tensor<3xi64>

  %narrow = arith.trunci %x : tensor<3x200xi64> to tensor<3x200xi4>
  %narrow_ones = arith.constant dense<1> : tensor<3xi4>
  %narrow_sums = linalg.reduce { arith.addi } ins(%narrow : tensor<3x200xi4>) outs(%narrow_ones : tensor<3xi4>) dimensions = [1]
  %second = arith.extsi %narrow_sums : tensor<3xi4> to tensor<3xi64>

  %pair = arith.constant dense<[1, 2]> : vector<2xi64>
  %pairs = tensor.from_elements %pair, %pair, %pair : tensor<3xvector<2xi64>>
  %pair_sums = linalg.reduce ins(%x : tensor<3x200xi64>) outs(%pairs : tensor<3xvector<2xi64>>) dimensions = [1]
      (%term: i64, %sum: vector<2xi64>) {
    %both = vector.broadcast %term : i64 to vector<2xi64>
    %next = arith.addi %sum, %both : vector<2xi64>
    linalg.yield %next : vector<2xi64>
  }
  %middle = tensor.extract %pair_sums[%c1] : tensor<3xvector<2xi64>>
  %third = vector.extract %middle[1] : i64 from vector<2xi64>

  %room = tensor.empty() : tensor<3x5xui8>
  %turned = linalg.transpose ins(%bytes : tensor<5x3xui8>) outs(%room : tensor<3x5xui8>) permutation = [1, 0]
  return %first, %second, %third, %turned : tensor<3xi64>, tensor<3xi64>, i64, tensor<3x5xui8>
}
