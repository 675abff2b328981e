// A thread with several elements computes a choice between a member of its kernel and another tensor at each of them.
// RUN: warpbound run %s --chip sm_90 --check --strict | grep -c 'check passed'

func.func @f(%x: tensor<128xi32>, %part: tensor<8xi32>, %start: tensor<i32>) -> (tensor<128xi32>, tensor<i32>) {
  %squares = arith.muli %x, %x : tensor<128xi32>
  %patched = tensor.insert_slice %part into %squares[16] [8] [1] : tensor<8xi32> into tensor<128xi32>
  %sum = linalg.reduce { arith.addi } ins(%patched : tensor<128xi32>) outs(%start : tensor<i32>) dimensions = [0]
  return %squares, %sum : tensor<128xi32>, tensor<i32>
}
