// nvgpu.ldmatrix and an m16n8k16 nvgpu.mma.sync give each lane the elements that PTX assigns to it.
// RUN: warpbound run %s --chip sm_80 | grep -c '^launch '
// RUN: warpbound run %s --chip sm_90 | grep -c '^launch '

!shared_a = memref<16x16xf16, #gpu.address_space<workgroup>>
!shared_b = memref<16x8xf16, #gpu.address_space<workgroup>>

func.func private @multiply(%a: memref<16x16xf16>, %b: memref<16x8xf16>, %c: memref<16x8xf32>, %d: memref<16x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %tile_a = memref.alloc() {alignment = 16} : !shared_a
    %tile_b = memref.alloc() {alignment = 16} : !shared_b
    // Lane l stages, and then names to ldmatrix, eight elements of row l mod 16.
    %row = affine.apply affine_map<(l) -> (l mod 16)>(%tx)
    %half = affine.apply affine_map<(l) -> (l floordiv 16 * 8)>(%tx)
    %part_a = vector.load %a[%row, %half] : memref<16x16xf16>, vector<8xf16>
    vector.store %part_a, %tile_a[%row, %half] : !shared_a, vector<8xf16>
    %is_low = arith.cmpi eq, %half, %c0 : index
    scf.if %is_low {
      %part_b = vector.load %b[%row, %c0] : memref<16x8xf16>, vector<8xf16>
      vector.store %part_b, %tile_b[%row, %c0] : !shared_b, vector<8xf16>
    }
    gpu.barrier
    %x = nvgpu.ldmatrix %tile_a[%row, %half] {numTiles = 4 : i32, transpose = false} : !shared_a -> vector<4x2xf16>
    %y = nvgpu.ldmatrix %tile_b[%row, %c0] {numTiles = 2 : i32, transpose = true} : !shared_b -> vector<2x2xf16>
    // It holds two neighbours in each of the rows l / 4 and l / 4 + 8 of the sum.
    %upper = affine.apply affine_map<(l) -> (l floordiv 4)>(%tx)
    %lower = affine.apply affine_map<(l) -> (l floordiv 4 + 8)>(%tx)
    %column = affine.apply affine_map<(l) -> (l mod 4 * 2)>(%tx)
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %c_upper = vector.load %c[%upper, %column] : memref<16x8xf32>, vector<2xf32>
    %c_lower = vector.load %c[%lower, %column] : memref<16x8xf32>, vector<2xf32>
    %half_start = vector.insert %c_upper, %zeros[0] : vector<2xf32> into vector<2x2xf32>
    %start = vector.insert %c_lower, %half_start[1] : vector<2xf32> into vector<2x2xf32>
    %sum = nvgpu.mma.sync(%x, %y, %start) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %d_upper = vector.extract %sum[0] : vector<2xf32> from vector<2x2xf32>
    %d_lower = vector.extract %sum[1] : vector<2xf32> from vector<2x2xf32>
    vector.store %d_upper, %d[%upper, %column] : memref<16x8xf32>, vector<2xf32>
    vector.store %d_lower, %d[%lower, %column] : memref<16x8xf32>, vector<2xf32>
    gpu.terminator
  }
  return
}

func.func @main() {
  %a = memref.alloc() {alignment = 64} : memref<16x16xf16>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 16 {
      %n = affine.apply affine_map<(i, j) -> (((i * 41 + j * 59) mod 71) mod 7 - 3)>(%i, %j)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f16
      affine.store %x, %a[%i, %j] : memref<16x16xf16>
    }
  }
  %b = memref.alloc() {alignment = 64} : memref<16x8xf16>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 8 {
      %n = affine.apply affine_map<(i, j) -> (((i * 39 + j * 32) mod 71) mod 5 - 2)>(%i, %j)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f16
      affine.store %x, %b[%i, %j] : memref<16x8xf16>
    }
  }
  %c = memref.alloc() {alignment = 64} : memref<16x8xf32>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 8 {
      %n = affine.apply affine_map<(i, j) -> (((i * 8 + j * 46) mod 73) mod 9 - 4)>(%i, %j)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f32
      affine.store %x, %c[%i, %j] : memref<16x8xf32>
    }
  }
  %d = memref.alloc() {alignment = 64} : memref<16x8xf32>
  call @multiply(%a, %b, %c, %d) : (memref<16x16xf16>, memref<16x8xf16>, memref<16x8xf32>, memref<16x8xf32>) -> ()
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 8 {
      %start = affine.load %c[%i, %j] : memref<16x8xf32>
      %want = affine.for %k = 0 to 16 iter_args(%partial = %start) -> f32 {
        %narrow_x = affine.load %a[%i, %k] : memref<16x16xf16>
        %narrow_y = affine.load %b[%k, %j] : memref<16x8xf16>
        %x = arith.extf %narrow_x : f16 to f32
        %y = arith.extf %narrow_y : f16 to f32
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %partial, %product : f32
        affine.yield %next : f32
      }
      %got = affine.load %d[%i, %j] : memref<16x8xf32>
      %same = arith.cmpf oeq, %got, %want : f32
      cf.assert %same, "the product is wrong"
    }
  }
  return
}
