// Every chip gets the fused instruction, also one on which two are faster.
// RUN: warpbound compile %s --chip sm_90 | grep -c fma.rn.f32
// RUN: for chip in gfx803 gfx900 gfx942 gfx1010 gfx1100 gfx1200; do
// RUN:   warpbound compile %s --chip $chip | grep -cE '_fmac?_f32'
// RUN: done
func.func @f(%m: memref<4xf32>) {
  %c2 = arith.constant 2 : index
  scf.forall (%t) in (1) {
    %a = vector.load %m[%t] : memref<4xf32>, vector<2xf32>
    %b = vector.load %m[%c2] : memref<4xf32>, vector<2xf32>
    %sum = vector.fma %a, %a, %b : vector<2xf32>
    vector.store %sum, %m[%t] : memref<4xf32>, vector<2xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
