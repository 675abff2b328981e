// A row of the table for each id. The ids are not checked.
!ids = tensor<${M}xi64>
!table = tensor<${ROWS}x${N}xf32>
!out = tensor<${M}x${N}xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @embedding(%ids: !ids, %table: !table) -> !out {
  %empty = tensor.empty() : !out
  %out = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : !ids) outs(%empty : !out) {
  ^bb0(%id: i64, %unused: f32):
    %row = arith.index_cast %id : i64 to index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%row, %column] : !table
    linalg.yield %element : f32
  } -> !out
  return %out : !out
}
