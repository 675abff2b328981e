// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower="chip=gfx1030 wave-size=64"

gpu.module @m {
  gpu.func @k(%mask: i64, %x: i32) kernel {
    %width = arith.constant 12 : i32
    // expected-error @+1 {{width 12 is not a power of two}}
    %v = simt.shuffle_idx %mask, %x, %x, %width : i32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%mask: i64, %x: i32) kernel {
    %width = arith.constant 128 : i32
    // expected-error @+1 {{width 128 is not a power of two from 1 to 64}}
    %v = simt.shuffle_idx %mask, %x, %x, %width : i32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%mask: i64, %x: i32) kernel {
    %width = arith.constant 64 : i32
    // expected-error @+1 {{can only shuffle within 32 lanes}}
    %v = simt.shuffle_idx %mask, %x, %x, %width : i32
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func @leave() {
// expected-error @+1 {{would end the whole wave}}
simt.exit
return
}
}

// -----

gpu.module @m {
  gpu.func @k(%mask: i64, %x: i128) kernel {
    // expected-error @+1 {{must be an integer or float of 8 to 64 bits}}
    %v = simt.read_first_lane %mask, %x : i128
    gpu.return
  }
}
