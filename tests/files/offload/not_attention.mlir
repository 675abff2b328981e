// Programs that look like attention, but must keep their scores in memory.
// RUN: warpbound explain %s --chip sm_90 --fast-math > explained.txt && ! grep 'an attention' explained.txt
// RUN: for f in weights_returned along_queries scores_transposed values_from_scores; do warpbound run %s --entry $f --chip sm_90 --fast-math --check | grep -c 'check passed'; done

!square = tensor<16x16xf32>

func.func @weights_returned(%q: !square, %k: !square, %v: !square) -> (!square, !square) {
  %zeros = arith.constant dense<0.0> : !square
  %scores = linalg.matmul ins(%q, %k : !square, !square) outs(%zeros : !square) -> !square
  %weights = linalg.softmax dimension(1) ins(%scores : !square) outs(%zeros : !square) -> !square
  %y = linalg.matmul ins(%weights, %v : !square, !square) outs(%zeros : !square) -> !square
  return %y, %weights : !square, !square
}

func.func @along_queries(%q: !square, %k: !square, %v: !square) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %scores = linalg.matmul ins(%q, %k : !square, !square) outs(%zeros : !square) -> !square
  %weights = linalg.softmax dimension(0) ins(%scores : !square) outs(%zeros : !square) -> !square
  %y = linalg.matmul ins(%weights, %v : !square, !square) outs(%zeros : !square) -> !square
  return %y : !square
}

func.func @scores_transposed(%q: !square, %k: !square, %v: !square) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %products = linalg.matmul ins(%q, %k : !square, !square) outs(%zeros : !square) -> !square
  %transposed = linalg.transpose ins(%products : !square) outs(%zeros : !square) permutation = [1, 0]
  %scores = arith.addf %products, %transposed : !square
  %weights = linalg.softmax dimension(1) ins(%scores : !square) outs(%zeros : !square) -> !square
  %y = linalg.matmul ins(%weights, %v : !square, !square) outs(%zeros : !square) -> !square
  return %y : !square
}

func.func @values_from_scores(%q: !square, %k: !square) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %scores = linalg.matmul ins(%q, %k : !square, !square) outs(%zeros : !square) -> !square
  %weights = linalg.softmax dimension(1) ins(%scores : !square) outs(%zeros : !square) -> !square
  %y = linalg.matmul ins(%weights, %scores : !square, !square) outs(%zeros : !square) -> !square
  return %y : !square
}
