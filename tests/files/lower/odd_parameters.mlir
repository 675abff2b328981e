// Parameters of odd widths are passed as whole bytes, and arrive with the bits that the host gave them.
// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --args =0,29 | FileCheck %s; done
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=PTX

// CHECK: argument 0: 5xi64 [13, 5, 29, 29, 232]
// PTX: .param .u8 k_param_0,
// PTX-NEXT: .param .u8 k_param_1,
// PTX-NEXT: .param .align 1 .b8 k_param_2[2],
// PTX-NEXT: .param .align 8 .b8 k_param_3[32],
// PTX-NEXT: .param .align 8 .b8 k_param_4[32],
module attributes {gpu.container_module} {
  gpu.module @m {
    gpu.func @k(%nibble: ui4, %three: vector<3xi1>, %rows: vector<2x8xi1>, %long: vector<256xi1>, %wide: i200,
                %out: memref<5xi64>) kernel {
      %top = arith.constant 190 : i200
      %signless = builtin.unrealized_conversion_cast %nibble : ui4 to i4
      %a = arith.extui %signless : i4 to i64
      %packed = vector.bitcast %three : vector<3xi1> to vector<1xi3>
      %bits = vector.extract %packed[0] : i3 from vector<1xi3>
      %b = arith.extui %bits : i3 to i64
      %row = vector.extract %rows[1] : vector<8xi1> from vector<2x8xi1>
      %bytes = vector.bitcast %row : vector<8xi1> to vector<1xi8>
      %byte = vector.extract %bytes[0] : i8 from vector<1xi8>
      %c = arith.extui %byte : i8 to i64
      %words = vector.bitcast %long : vector<256xi1> to vector<4xi64>
      %d = vector.extract %words[3] : i64 from vector<4xi64>
      %high = arith.shrui %wide, %top : i200
      %e = arith.trunci %high : i200 to i64
      affine.store %a, %out[0] : memref<5xi64>
      affine.store %b, %out[1] : memref<5xi64>
      affine.store %c, %out[2] : memref<5xi64>
      affine.store %d, %out[3] : memref<5xi64>
      affine.store %e, %out[4] : memref<5xi64>
      gpu.return
    }
  }

  func.func @f(%out: memref<5xi64>, %n: i64) {
    %c1 = arith.constant 1 : index
    %low = arith.trunci %n : i64 to i4
    %nibble = builtin.unrealized_conversion_cast %low : i4 to ui4
    %bits = arith.trunci %n : i64 to i3
    %packed = vector.broadcast %bits : i3 to vector<1xi3>
    %three = vector.bitcast %packed : vector<1xi3> to vector<3xi1>
    %byte = arith.trunci %n : i64 to i8
    %bytes = vector.broadcast %byte : i8 to vector<1xi8>
    %row = vector.bitcast %bytes : vector<1xi8> to vector<8xi1>
    %no_rows = arith.constant dense<false> : vector<2x8xi1>
    %rows = vector.insert %row, %no_rows[1] : vector<8xi1> into vector<2x8xi1>
    %zeros = arith.constant dense<0> : vector<4xi64>
    %words = vector.insert %n, %zeros[3] : i64 into vector<4xi64>
    %long = vector.bitcast %words : vector<4xi64> to vector<256xi1>
    %shift = arith.constant 193 : i200
    %extended = arith.extui %n : i64 to i200
    %wide = arith.shli %extended, %shift : i200
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%nibble : ui4, %three : vector<3xi1>, %rows : vector<2x8xi1>, %long : vector<256xi1>, %wide : i200,
             %out : memref<5xi64>)
    return
  }
}
