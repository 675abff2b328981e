// Which instructions a product gets on each chip, and that its accesses are wide and free of bank conflicts.
// RUN: warpbound compile %s --entry linear_kernel --chip sm_80 | FileCheck %s --check-prefix NVIDIA
// RUN: warpbound compile %s --entry linear_kernel --chip gfx942 | FileCheck %s --check-prefix CDNA
// RUN: warpbound explain %s --chip gfx1100 | FileCheck %s --check-prefixes CHECK,EXACT -DBY='wmma 16x16x16 (f16 * f16 + f32)'
// RUN: warpbound explain %s --chip gfx90a | FileCheck %s --check-prefixes CHECK,EXACT -DBY='mfma 16x16x4 (f32 * f32 + f32); --fast-math would allow'
// RUN: warpbound explain %s --chip gfx90a --fast-math | FileCheck %s --check-prefixes CHECK,FAST -DBY='mfma 16x16x16 (f16 * f16 + f32)'
// RUN: warpbound run %s --entry linear --chip sm_90 --check --profile | grep -c 'no line wastes'
// RUN: warpbound run %s --entry linear --chip gfx942 --check --profile > profile.txt && ! grep 'bank conflicts' profile.txt
// RUN: for f in narrow_sum narrow_sum_from_zero; do warpbound run %s --entry $f --chip sm_90 --check --tolerance 0 | grep -c 'check passed'; done
// RUN: warpbound compile %s --entry narrow_sum_from_zero_kernel --chip sm_80 | grep -c 'fma.rn.bf16x2'
// RUN: warpbound run %s --entry misaligned --chip sm_90 --check --strict | grep -c 'check passed'

// NVIDIA-DAG: cp.async.cg.shared.global
// NVIDIA-DAG: ldmatrix.sync.aligned.m8n8.x4
// NVIDIA-DAG: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// NVIDIA-DAG: st.global.v4.b32
// CDNA-DAG: global_load_dwordx4
// CDNA-DAG: ds_read_b128
// CDNA-DAG: v_mfma_f32_16x16x16_f16
// CDNA-DAG: .private_segment_fixed_size: 0

// CHECK: a block has a tile of 64 x 64, {{.*}} and a warp 32 x 32 by [[BY]]
func.func @linear(%x: tensor<64x128xf16>, %weights: tensor<64x128xf16>) -> tensor<64x64xf16> {
  %room = tensor.empty() : tensor<128x64xf16>
  %transposed = linalg.transpose ins(%weights : tensor<64x128xf16>) outs(%room : tensor<128x64xf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %sums = linalg.matmul ins(%x, %transposed : tensor<64x128xf16>, tensor<128x64xf16>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  %y = arith.truncf %sums : tensor<64x64xf32> to tensor<64x64xf16>
  return %y : tensor<64x64xf16>
}

// The source rounds this sum to 16 bits at each term.
// EXACT: in registers; --fast-math would allow a 16-bit matrix instruction
// FAST: by mfma 16x16x16 (f16 * f16 + f32)
func.func @narrow_sum(%a: tensor<32x32xf16>, %b: tensor<32x32xf16>, %c: tensor<32x32xf16>) -> tensor<32x32xf16> {
  %y = linalg.matmul ins(%a, %b : tensor<32x32xf16>, tensor<32x32xf16>) outs(%c : tensor<32x32xf16>) -> tensor<32x32xf16>
  return %y : tensor<32x32xf16>
}

func.func @narrow_sum_from_zero(%a: tensor<40x100xbf16>, %b: tensor<100x32xbf16>) -> tensor<40x32xbf16> {
  %zeros = arith.constant dense<0.0> : tensor<40x32xbf16>
  %y = linalg.matmul ins(%a, %b : tensor<40x100xbf16>, tensor<100x32xbf16>) outs(%zeros : tensor<40x32xbf16>) -> tensor<40x32xbf16>
  return %y : tensor<40x32xbf16>
}

// Row-major operands, of which one starts four bytes into its buffer.
func.func @misaligned(%b: memref<72x24xi32>, %c: memref<20x24xi32>, %given: memref<20x72xi32>) {
  %four = arith.constant 4 : index
  %bytes = memref.alloc() {alignment = 64} : memref<5764xi8>
  %a = memref.view %bytes[%four][] : memref<5764xi8> to memref<20x72xi32>
  memref.copy %given, %a : memref<20x72xi32> to memref<20x72xi32>
  linalg.matmul ins(%a, %b : memref<20x72xi32>, memref<72x24xi32>) outs(%c : memref<20x24xi32>)
  memref.dealloc %bytes : memref<5764xi8>
  return
}
