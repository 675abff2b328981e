// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-verify-launches=chip=gfx1250

module attributes {gpu.container_module} {
  gpu.module @m {
    // expected-note @+1 {{would give it one}}
    llvm.func @k() attributes {gpu.kernel, rocdl.kernel} {
      llvm.return
    }
  }
  func.func @f() {
    %c1 = arith.constant 1 : index
    %c512 = arith.constant 512 : index
    // expected-error @+1 {{is 512, but a rocdl.kernel with no flat size allows 256}}
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c512, %c1, %c1)
    return
  }
}

// -----

func.func private @callee() {
  %buffer = memref.alloc() : memref<1000000xi8, #gpu.address_space<workgroup>>
  gpu.barrier
  return
}
func.func @f(%n: index) {
  // expected-error @+1 {{1000000 bytes of static shared memory}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    func.call @callee() : () -> ()
    gpu.terminator
  }
  return
}

// -----

gpu.module @m {
  // expected-error @+1 {{grid size x is 3, not a multiple of the cluster size 2}}
  gpu.func @k() kernel attributes {known_cluster_size = array<i32: 2, 1, 1>, known_grid_size = array<i32: 3, 1, 1>} {
    gpu.return
  }
}
