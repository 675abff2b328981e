// GELU by erf of x plus a bias for each column, in f16. The function itself is computed in f32.
!t = tensor<${M}x${N}xf16>
!bias = tensor<${N}xf16>
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @bias_gelu(%x: !t, %bias: !bias) -> !t {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %root_of_half = arith.constant 0.70710678 : f32
  %empty = tensor.empty() : !t
  %out = linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %bias : !t, !bias) outs(%empty : !t) {
  ^bb0(%a: f16, %b: f16, %unused: f16):
    %sum = arith.addf %a, %b : f16
    %v = arith.extf %sum : f16 to f32
    %scaled = arith.mulf %v, %root_of_half : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %erf, %one : f32
    %halved = arith.mulf %v, %half : f32
    %gelu = arith.mulf %halved, %gate : f32
    %narrow = arith.truncf %gelu : f32 to f16
    linalg.yield %narrow : f16
  } -> !t
  return %out : !t
}
