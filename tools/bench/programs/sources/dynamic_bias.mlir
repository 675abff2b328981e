// A bias for each column, with both sizes known only at run time.
!t = tensor<?x?xf32>
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @dynamic_bias(%x: !t, %bias: tensor<?xf32>) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !t
  %columns = tensor.dim %x, %c1 : !t
  %empty = tensor.empty(%rows, %columns) : !t
  %out = linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %bias : !t, tensor<?xf32>) outs(%empty : !t) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> !t
  return %out : !t
}
