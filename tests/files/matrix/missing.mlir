// What a chip lacks is refused where it stands, with the first chip to have it. So is what stock would crash
// on, or quietly change.
// RUN: refused() {
// RUN:   sed "s,// $1:,," %s > one.mlir
// RUN:   not warpbound compile one.mlir --chip "$2" 2>&1 | grep -cE "^one.mlir:[0-9]+:[0-9]+: error: .*$3"
// RUN: }
// RUN: refused mfma gfx942 'amdgpu.mfma 16x16x32 \(f16 \* f16 \+ f32\) .* for gfx942: the first chip to have it is gfx950'
// RUN: refused wmma gfx1030 'the first chip to have it is gfx1100'
// RUN: refused wmma gfx1100 'waves of 32: each lane has 16, 16 and 8 elements of A, B and C there, not 8, 8 and 8'
// RUN: refused mma sm_75 'nvgpu.mma.sync 16x8x16 \(bf16 \* bf16 \+ f32\) .* the first chip to have it is sm_80'
// RUN: refused single sm_80 'only as tf32'
// RUN: refused sparse sm_75 'the first chip to have it is sm_80'
// RUN: refused sparse sm_80 'selector .* must be less than 1'
// RUN: refused dpp gfx1100 'amdgpu.dpp across rows .* the first chip to have it is gfx801'
// RUN: refused dpp_vector gfx942 'MLIR cannot handle an amdgpu.dpp of this type'
// RUN: refused swizzle gfx942 'xor_mask of amdgpu.swizzle_bitmode must be from 0 to 31, not 32'
// RUN: refused maximum gfx942 'fmax of f32 .* the first chip to have it is gfx1010'
// RUN: refused nibbles gfx942 'cannot find the elements of a memref of i4'
// RUN: refused wide gfx942 'cannot move vector<2x2xf32>'
// RUN: refused intrinsic gfx90a 'llvm.amdgcn.permlane16.swap .* the first chip to have it is gfx950'
// RUN: refused redux sm_75 'llvm.nvvm.redux.sync.add .* the first chip to have it is sm_80'

gpu.module @kernels {
  gpu.func @kernel(%h: vector<8xf16>, %b: vector<4x2xbf16>, %b2: vector<2x2xbf16>, %q: vector<4x4xi8>, %x: f32, %i: i32,
                   %out: memref<64xf32>, %nibbles: memref<64xi4>) kernel {
    %c0 = arith.constant 0 : index
    %four = vector.broadcast %x : f32 to vector<4xf32>
    %eight = vector.broadcast %x : f32 to vector<8xf32>
    %four_rows = vector.broadcast %x : f32 to vector<2x2xf32>
    %totals = vector.broadcast %i : i32 to vector<2x2xi32>
    %places = llvm.bitcast %i : i32 to vector<2xi16>
    %tall = vector.broadcast %x : f32 to vector<2x1xf32>
    %lone = vector.broadcast %x : f32 to vector<1x1xf32>
    // mfma:%d = amdgpu.mfma 16x16x32 %h * %h + %four blgp = none : vector<8xf16>, vector<8xf16>, vector<4xf32>
    // mfma:%y = vector.extract %d[0] : f32 from vector<4xf32>
    // wmma:%d = amdgpu.wmma 16x16x16 %h * %h + %eight : vector<8xf16>, vector<8xf16>, vector<8xf32>
    // wmma:%y = vector.extract %d[0] : f32 from vector<8xf32>
    // mma:%d = nvgpu.mma.sync(%b, %b2, %four_rows) {mmaShape = [16, 8, 16]} : (vector<4x2xbf16>, vector<2x2xbf16>, vector<2x2xf32>) -> vector<2x2xf32>
    // mma:%y = vector.extract %d[0, 0] : f32 from vector<2x2xf32>
    // single:%d = nvgpu.mma.sync(%tall, %lone, %four_rows) {mmaShape = [16, 8, 4]} : (vector<2x1xf32>, vector<1x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    // single:%y = vector.extract %d[0, 0] : f32 from vector<2x2xf32>
    // sparse:%d = nvgpu.mma.sp.sync(%q, %q, %totals) metadata(%places) {mmaShape = [16, 8, 64], sparsitySelector = 1 : i32} : (vector<4x4xi8>, vector<4x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
    // sparse:%n = vector.extract %d[0, 0] : i32 from vector<2x2xi32> %y = arith.bitcast %n : i32 to f32
    // dpp:%y = amdgpu.dpp %x %x wave_shl : f32
    // dpp_vector:%d = amdgpu.dpp %four %four row_mirror : vector<4xf32> %y = vector.extract %d[0] : f32 from vector<4xf32>
    // swizzle:%y = amdgpu.swizzle_bitmode %x 31 0 32 : f32
    // maximum:amdgpu.raw_buffer_atomic_fmax %x -> %out[%i] : f32 -> memref<64xf32>, i32 %y = arith.negf %x : f32
    // nibbles:%n = amdgpu.raw_buffer_load %nibbles[%i] : memref<64xi4>, i32 -> i4 %y = arith.sitofp %n : i4 to f32
    // wide:%d = amdgpu.raw_buffer_load %out[%i] : memref<64xf32>, i32 -> vector<2x2xf32>
    // wide:%y = vector.extract %d[0, 0] : f32 from vector<2x2xf32>
    // intrinsic:%d = rocdl.permlane16.swap %i, %i, false, false : (i32, i32) -> !llvm.struct<(i32, i32)>
    // intrinsic:%n = llvm.extractvalue %d[0] : !llvm.struct<(i32, i32)> %y = arith.bitcast %n : i32 to f32
    // redux:%n = llvm.call_intrinsic "llvm.nvvm.redux.sync.add"(%i, %i) : (i32, i32) -> i32 %y = arith.bitcast %n : i32 to f32
    memref.store %y, %out[%c0] : memref<64xf32>
    gpu.return
  }
}
