// The messages say what would work.
// RUN: not warpbound run %s --chip sm_90 2>&1 | grep -c 'give one such as 100x1x8$'
// RUN: not warpbound run %s --chip sm_90 --no-offload 2>&1 | grep -c 'offloading makes a tensor one'
func.func @f(%x: tensor<?x1x8xf32>) -> tensor<?x1x8xf32> {
  %y = arith.negf %x : tensor<?x1x8xf32>
  return %y : tensor<?x1x8xf32>
}
