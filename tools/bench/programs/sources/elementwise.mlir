// max(1.5 * x + y, 0), on a length that no tile divides.
!t = tensor<${N}xf32>
#all = affine_map<(i) -> (i)>

func.func @elementwise(%x: !t, %y: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %scale = arith.constant 1.5 : f32
  %empty = tensor.empty() : !t
  %out = linalg.generic {indexing_maps = [#all, #all, #all], iterator_types = ["parallel"]}
      ins(%x, %y : !t, !t) outs(%empty : !t) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %scaled = arith.mulf %a, %scale : f32
    %sum = arith.addf %scaled, %b : f32
    %positive = arith.maximumf %sum, %zero : f32
    linalg.yield %positive : f32
  } -> !t
  return %out : !t
}
