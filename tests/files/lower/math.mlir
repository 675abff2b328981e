// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --check; done
// RUN: for chip in sm_52 sm_90 gfx803 gfx1100; do warpbound compile %s --chip $chip > /dev/null; done

// None of this needs a device library, also beside ops that take stock's conversion.
func.func @f(%m: memref<64xf32>) {
  scf.forall (%t) in (64) {
    %x = memref.load %m[%t] : memref<64xf32>
    %a = math.absf %x : f32
    %b = math.sqrt %a : f32
    %c = math.floor %x : f32
    %d = math.fma %b, %c, %x : f32
    %e = math.copysign %d, %x : f32
    %f = math.rsqrt %a : f32
    %g = arith.maxnumf %e, %f : f32
    %v = vector.from_elements %g, %c : vector<2xf32>
    %h = vector.reduction <add>, %v : vector<2xf32> into f32
    memref.store %h, %m[%t] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
