// C = A * B in f16, with sums in f32. Each block takes 64 x 64 of C, and each of its warps 32 x 32.
// Warpbound turns the warp's linalg.matmul into the chip's matrix instruction, keeps the sums in registers
// through the loop over k, and sizes the block for warps of 32 or of 64.
!a = memref<32x16xf16, strided<[64, 1], offset: ?>>
!b = memref<16x32xf16, strided<[128, 1], offset: ?>>
!c = memref<32x32xf32, strided<[128, 1], offset: ?>>
#start = affine_map<(block, warp) -> (block * 64 + warp * 32)>

func.func @warp_matmul(%a: memref<128x64xf16>, %b: memref<64x128xf16>, %c: memref<128x128xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  scf.forall (%by, %bx) in (2, 2) {
    scf.forall (%wy, %wx) in (2, 2) {
      %row = affine.apply #start(%by, %wy)
      %column = affine.apply #start(%bx, %wx)
      %sums = memref.subview %c[%row, %column] [32, 32] [1, 1] : memref<128x128xf32> to !c
      linalg.fill ins(%zero : f32) outs(%sums : !c)
      scf.for %k = %c0 to %c64 step %c16 {
        %left = memref.subview %a[%row, %k] [32, 16] [1, 1] : memref<128x64xf16> to !a
        %right = memref.subview %b[%k, %column] [16, 32] [1, 1] : memref<64x128xf16> to !b
        linalg.matmul ins(%left, %right : !a, !b) outs(%sums : !c)
      }
    } {mapping = [#gpu.warp<linear_dim_1>, #gpu.warp<linear_dim_0>]}
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return
}
