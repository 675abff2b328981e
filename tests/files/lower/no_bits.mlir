// RUN: warpbound-opt %s --wb-lower=chip=sm_90 --verify-diagnostics
gpu.module @m {
  gpu.func @k(%m: memref<i32>) kernel {
    %x = memref.load %m[] : memref<i32>
    // expected-error @+1 {{an integer must have at least one bit}}
    %none = arith.trunci %x : i32 to i0
    %zero = arith.extui %none : i0 to i32
    memref.store %zero, %m[] : memref<i32>
    gpu.return
  }
}
