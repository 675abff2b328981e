// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// A callee's bound holds for each launch.
// CHECK: error: upper_bound 64 on gpu.thread_id x contradicts the size 128
module attributes {gpu.container_module} {
  gpu.module @m {
    func.func private @h() -> index {
      %thread_id_x = gpu.thread_id  x upper_bound 64
      return %thread_id_x : index
    }
    gpu.func @k(%arg0: memref<1xindex>) kernel {
      %c0 = arith.constant 0 : index
      %0 = func.call @h() : () -> index
      memref.store %0, %arg0[%c0] : memref<1xindex>
      gpu.return
    }
  }
  func.func @f(%arg0: memref<1xindex>, %arg1: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func  @m::@k blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1)  args(%arg0 : memref<1xindex>)
    gpu.launch_func  @m::@k blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)  args(%arg0 : memref<1xindex>)
    return
  }
}
