// A global that would move to dynamic shared memory cannot take an initial value there.
// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// CHECK: large_shared_initial.mlir:{{[0-9]+:[0-9]+}}: error: {{.*}}initial
gpu.module @m {
  memref.global "private" @g : memref<16384xi32, 3> = dense<5>
  gpu.func @k(%out: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %g = memref.get_global @g : memref<16384xi32, 3>
    %b = memref.load %g[%t] : memref<16384xi32, 3>
    memref.store %b, %out[%t] : memref<64xi32>
    gpu.return
  }
}
