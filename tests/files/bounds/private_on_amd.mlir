// The threads of an AMD wave share one limit on private memory.
// RUN: warpbound-opt %s --wb-verify-launches=chip=sm_90 -o /dev/null
// RUN: warpbound-opt %s --wb-verify-launches=chip=gfx1100 -o /dev/null
// RUN: not warpbound-opt %s --wb-verify-launches=chip=gfx942 2>&1 | grep -c "needs 160000 bytes .* limit of 131056"
// RUN: not warpbound-opt %s --wb-verify-launches="chip=gfx1100 wave-size=64" 2>&1 | grep -c "limit of 131068"
gpu.module @m {
  gpu.func @k(%i: index, %x: i32) kernel {
    %own = memref.alloca() : memref<40000xi32>
    memref.store %x, %own[%i] : memref<40000xi32>
    gpu.return
  }
}
