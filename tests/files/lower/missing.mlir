// RUN: export CUDA_HOME=. CUDA_BIN=. ROCM_PATH=.
// RUN: for chip in sm_90 gfx942; do
// RUN:   not warpbound compile %s --chip $chip -o code 2> error
// RUN:   grep -Eq "missing.mlir:.*error: ('elsewhere' is used .* no definition|the code calls __.*tanh.*not found: install)" error
// RUN:   test ! -e code
// RUN: done

func.func private @elsewhere(f32)
func.func @f(%m: memref<64xf32>) {
  scf.forall (%t) in (64) {
    %x = memref.load %m[%t] : memref<64xf32>
    %y = math.tanh %x : f32
    func.call @elsewhere(%y) : (f32) -> ()
  } {mapping = [#gpu.thread<x>]}
  return
}
