// Along each row.
!t = tensor<${M}x${N}xf32>
!rows = tensor<${M}xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @softmax(%x: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32
  %empty = tensor.empty() : !t
  %no_rows = tensor.empty() : !rows
  %lowest = linalg.fill ins(%minus_infinity : f32) outs(%no_rows : !rows) -> !rows
  %maxima = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !t) outs(%lowest : !rows) {
  ^bb0(%a: f32, %so_far: f32):
    %larger = arith.maximumf %a, %so_far : f32
    linalg.yield %larger : f32
  } -> !rows
  %powers = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %maxima : !t, !rows) outs(%empty : !t) {
  ^bb0(%a: f32, %maximum: f32, %unused: f32):
    %below = arith.subf %a, %maximum : f32
    %power = math.exp %below : f32
    linalg.yield %power : f32
  } -> !t
  %zeros = linalg.fill ins(%zero : f32) outs(%no_rows : !rows) -> !rows
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%powers : !t) outs(%zeros : !rows) {
  ^bb0(%power: f32, %so_far: f32):
    %sum = arith.addf %power, %so_far : f32
    linalg.yield %sum : f32
  } -> !rows
  %out = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%powers, %sums : !t, !rows) outs(%empty : !t) {
  ^bb0(%power: f32, %sum: f32, %unused: f32):
    %share = arith.divf %power, %sum : f32
    linalg.yield %share : f32
  } -> !t
  return %out : !t
}
