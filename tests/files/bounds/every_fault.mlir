// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-verify-launches=chip=sm_90

module attributes {gpu.container_module} {
  gpu.module @m {
    // expected-note @+1 {{declared here}}
    gpu.func @k() kernel attributes {known_block_size = array<i32: 64, 1, 1>} { gpu.return }
    gpu.func @bounded() kernel {
      // expected-note @+1 {{declared here}}
      %t = gpu.thread_id x upper_bound 32
      gpu.return
    }
    // expected-error @+2 {{nvvm.maxntid makes the block size in all 1 to 32, but known_block_size allows 64}}
    // expected-note @+1 {{known_block_size is declared here}}
    gpu.func @twice() kernel attributes {known_block_size = array<i32: 64, 1, 1>, nvvm.maxntid = array<i32: 32>} { gpu.return }
  }
  func.func @host(%n: index) {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c64 = arith.constant 64 : index
    %much = arith.constant 300000 : i32
    gpu.launch_func @m::@k blocks in (%n, %c1, %c1) threads in (%n, %c1, %c1)
    %many = arith.maxsi %n, %c64 : index
    // expected-error @+1 {{total block size 64 x 64 x 1 is 4096, above the limit of 1024}}
    gpu.launch blocks(%a, %b, %c) in (%d = %c1, %e = %c1, %f = %c1) threads(%g, %h, %i) in (%j = %many, %k = %c64, %l = %c1) { gpu.terminator }
    // expected-error @+1 {{block size x is 3, but the kernel's known_block_size allows 64}}
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c3, %c1, %c1)
    // expected-error @+1 {{upper_bound 32 on gpu.thread_id x contradicts the size 64}}
    gpu.launch_func @m::@bounded blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
    // expected-error @+1 {{shared memory is 300000 bytes (0 static and 300000 dynamic), above the limit of 232448}}
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) dynamic_shared_memory_size %much
    // expected-error @+1 {{grid size x is 64, not a multiple of the cluster size 3}}
    gpu.launch_func @m::@k clusters in (%c3, %c1, %c1) blocks in (%c64, %c1, %c1) threads in (%c64, %c1, %c1)
    // expected-error @+1 {{cluster size x is 64, above the limit of 16}}
    gpu.launch_func @m::@k clusters in (%c64, %c1, %c1) blocks in (%c64, %c1, %c1) threads in (%c64, %c1, %c1)
    return
  }
}
