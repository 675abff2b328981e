// Causal attention for 2 heads of 80 tokens: softmax(mask(queries * keys / 4)) * values.

!heads = tensor<2x80x16xf16>
!scores = tensor<2x80x80xf32>
#each = affine_map<(head, query, key) -> (head, query, key)>

func.func @attention(%queries: !heads, %keys: !heads, %values: !heads) -> tensor<2x80x16xf32> {
  %room = tensor.empty() : tensor<2x16x80xf16>
  %transposed = linalg.transpose ins(%keys : !heads) outs(%room : tensor<2x16x80xf16>) permutation = [0, 2, 1]
  %no_scores = arith.constant dense<0.0> : !scores
  %products = linalg.batch_matmul ins(%queries, %transposed : !heads, tensor<2x16x80xf16>) outs(%no_scores : !scores) -> !scores

  %scale = arith.constant 0.25 : f32
  %hidden = arith.constant 0xFF800000 : f32
  %scores = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%products : !scores) outs(%no_scores : !scores) {
  ^score(%product: f32, %unused: f32):
    %query = linalg.index 1 : index
    %key = linalg.index 2 : index
    %is_later = arith.cmpi sgt, %key, %query : index
    %scaled = arith.mulf %product, %scale : f32
    %score = arith.select %is_later, %hidden, %scaled : f32
    linalg.yield %score : f32
  } -> !scores

  %weights = linalg.softmax dimension(2) ins(%scores : !scores) outs(%no_scores : !scores) -> !scores
  %rounded = arith.truncf %weights : !scores to tensor<2x80x80xf16>
  %no_sums = arith.constant dense<0.0> : tensor<2x80x16xf32>
  %sums = linalg.batch_matmul ins(%rounded, %values : tensor<2x80x80xf16>, !heads) outs(%no_sums : tensor<2x80x16xf32>) -> tensor<2x80x16xf32>
  return %sums : tensor<2x80x16xf32>
}
