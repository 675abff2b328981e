// The threads of a large elementwise nest take runs of iterations. A stencil's keep one each.
// RUN: for chip in sm_90 gfx942; do
// RUN:   for size in 0 3 1024 4099; do
// RUN:     warpbound run %s --chip $chip --entry saxpy --args $size,$size --check
// RUN:   done
// RUN:   warpbound run %s --chip $chip --entry saxpy --args 1001,@0 --check | grep -c 'check passed'
// RUN:   for entry in rows stencil; do warpbound run %s --chip $chip --entry $entry --check | grep -c 'check passed'; done
// RUN: done
// RUN: warpbound compile %s --chip sm_90 > code.ptx
// RUN: count() { sed -n "/.entry $1_kernel(/,/End function/p" code.ptx | { grep -cE "$2" || true; }; }
// RUN: test $(count saxpy 'ld.global.*v4') = 2; test $(count saxpy 'st.global.v4') = 1
// RUN: test $(count rows 'ld.global.*v4') = 1; test $(count rows 'st.global.v4') = 1
// RUN: test $(count stencil 'global.*v[24]') = 0

func.func @saxpy(%x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3.0 : f32
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %a = memref.load %x[%i] : memref<?xf32>
    %b = memref.load %y[%i] : memref<?xf32>
    %product = arith.mulf %a, %three : f32
    %sum = arith.addf %product, %b : f32
    memref.store %sum, %y[%i] : memref<?xf32>
  }
  return
}

// Each row has a tail of three.
func.func @rows(%x: memref<130x264xf16>, %scales: memref<130xf16>, %y: memref<130x264xf16>) {
  affine.for %i = 1 to 130 {
    affine.for %j = 0 to 259 {
      %a = affine.load %x[%i, %j] : memref<130x264xf16>
      %scale = affine.load %scales[%i] : memref<130xf16>
      %product = arith.mulf %a, %scale : f16
      affine.store %product, %y[%i - 1, %j] : memref<130x264xf16>
    }
  }
  return
}

func.func @stencil(%x: memref<40001xf32>, %y: memref<40000xf32>) {
  affine.for %i = 0 to 40000 {
    %a = affine.load %x[%i] : memref<40001xf32>
    %b = affine.load %x[%i + 1] : memref<40001xf32>
    %sum = arith.addf %a, %b : f32
    affine.store %sum, %y[%i] : memref<40000xf32>
  }
  return
}
