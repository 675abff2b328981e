// Each row gets a mean of 0 and a variance of 1, and then a gain and a shift for each column.
!t = tensor<${M}x${N}xf32>
!rows = tensor<${M}xf32>
!columns = tensor<${N}xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

func.func @layernorm(%x: !t, %gain: !columns, %shift: !columns) -> !t {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant ${N}.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %empty = tensor.empty() : !t
  %no_rows = tensor.empty() : !rows
  %zeros = linalg.fill ins(%zero : f32) outs(%no_rows : !rows) -> !rows
  %sums = linalg.reduce { arith.addf } ins(%x : !t) outs(%zeros : !rows) dimensions = [1]
  %squares = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %sums : !t, !rows) outs(%zeros : !rows) {
  ^bb0(%a: f32, %sum: f32, %so_far: f32):
    %mean = arith.divf %sum, %count : f32
    %centred = arith.subf %a, %mean : f32
    %square = arith.mulf %centred, %centred : f32
    %next = arith.addf %square, %so_far : f32
    linalg.yield %next : f32
  } -> !rows
  %out = linalg.generic {indexing_maps = [#all, #row, #row, #column, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %squares, %gain, %shift : !t, !rows, !rows, !columns, !columns) outs(%empty : !t) {
  ^bb0(%a: f32, %sum: f32, %square: f32, %g: f32, %s: f32, %unused: f32):
    %mean = arith.divf %sum, %count : f32
    %variance = arith.divf %square, %count : f32
    %padded = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    %centred = arith.subf %a, %mean : f32
    %normal = arith.mulf %centred, %scale : f32
    %gained = arith.mulf %normal, %g : f32
    %shifted = arith.addf %gained, %s : f32
    linalg.yield %shifted : f32
  } -> !t
  return %out : !t
}
