// RUN: warpbound run %s --chip sm_90 --check
// RUN: warpbound run %s --chip gfx942 --check

func.func @f(%a: memref<2x64xf32>, %o: memref<2x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%b) in (2) {
    %p = arith.cmpi eq, %b, %c0 : index
    %m = scf.if %p -> memref<64xf32> { %x = memref.alloc() : memref<64xf32>
      scf.yield %x : memref<64xf32> } else { %x = memref.alloc() : memref<64xf32>
      scf.yield %x : memref<64xf32> }
    scf.forall (%t) in (64) { %v = memref.load %a[%b,%t] : memref<2x64xf32>
      memref.store %v, %m[%t] : memref<64xf32> } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (64) { %v = memref.load %m[%c1] : memref<64xf32>
      memref.store %v, %o[%b,%t] : memref<2x64xf32> } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
