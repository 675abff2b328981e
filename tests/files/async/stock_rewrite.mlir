// Stock's transform turns copies into TMA loads. One of them is of a view.
// RUN: mlir-opt %s --transform-interpreter > rewritten.mlir
// RUN: grep -c nvgpu.tma.async.load rewritten.mlir
// RUN: warpbound run rewritten.mlir --chip sm_90 --no-offload | FileCheck %s
// CHECK: 75 and 230

!quarter = memref<8x8xi32, strided<[16, 1], offset: 128>>

memref.global "private" @whole : memref<16x16xi32, 3>
memref.global "private" @part : memref<8x8xi32, 3>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %numbers = memref.alloc() : memref<16x16xi32>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 16 {
      %position = affine.apply affine_map<(i, j) -> (i * 16 + j)>(%i, %j)
      %number = arith.index_cast %position : index to i32
      affine.store %number, %numbers[%i, %j] : memref<16x16xi32>
    }
  }
  %quarter = memref.subview %numbers[8, 0] [8, 8] [1, 1] : memref<16x16xi32> to !quarter
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %whole = memref.get_global @whole : memref<16x16xi32, 3>
    %part = memref.get_global @part : memref<8x8xi32, 3>
    linalg.copy ins(%numbers : memref<16x16xi32>) outs(%whole : memref<16x16xi32, 3>)
    linalg.copy ins(%quarter : !quarter) outs(%part : memref<8x8xi32, 3>)
    %prints = arith.cmpi eq, %t, %c1 : index
    scf.if %prints {
      %first = affine.load %whole[4, 11] : memref<16x16xi32, 3>
      %second = affine.load %part[6, 6] : memref<8x8xi32, 3>
      gpu.printf "%d and %d\n", %first, %second : i32, i32
    }
    gpu.terminator
  }
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %copies = transform.structured.match ops{["linalg.copy"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.nvgpu.rewrite_copy_as_tma %copies : (!transform.any_op) -> ()
    transform.yield
  }
}
