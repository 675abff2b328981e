// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --check --strict --args _,_,-1
// RUN: done

// Stock marks the address of an element `nuw`, which a negative stride breaks. It lowers the complex ones.
!back = memref<32xf32, strided<[-1], offset: 31>>
!either = memref<32xf32, strided<[?], offset: 31>>
!pairs = memref<16xcomplex<f32>, strided<[-1], offset: 15>>
func.func @f(%a: memref<32xf32>, %bytes: memref<128xi8>, %stride: index) {
  %c0 = arith.constant 0 : index
  scf.forall (%t) in (32) {
    %back = memref.reinterpret_cast %a to offset: [31], sizes: [32], strides: [-1] : memref<32xf32> to !back
    %either = memref.reinterpret_cast %a to offset: [31], sizes: [32], strides: [%stride] : memref<32xf32> to !either
    %x = memref.load %back[%t] : !back
    %y = memref.atomic_rmw mulf %x, %either[%t] : (f32, !either) -> f32
    %z = memref.atomic_rmw maximumf %x, %back[%t] : (f32, !back) -> f32
    %w = arith.addf %y, %z : f32
    memref.store %w, %either[%t] : !either
  } {mapping = [#gpu.thread<x>]}
  scf.forall (%t) in (16) {
    %whole = memref.view %bytes[%c0][] : memref<128xi8> to memref<16xcomplex<f32>>
    %pairs = memref.reinterpret_cast %whole to offset: [15], sizes: [16], strides: [-1] : memref<16xcomplex<f32>> to !pairs
    %x = memref.load %pairs[%t] : !pairs
    %y = complex.conj %x : complex<f32>
    memref.store %y, %pairs[%t] : !pairs
  } {mapping = [#gpu.thread<x>]}
  return
}
