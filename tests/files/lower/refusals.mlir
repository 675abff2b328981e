// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower=chip=sm_90
// RUN: echo 'module attributes {a.b = array<index: 1>} {}' | not warpbound-opt 2>&1 | grep -c "cannot hold index"

gpu.module @m {
  // expected-error @+1 {{in no function}}
  simt.exit
}

// -----

gpu.module @m {
  func.func @f(%i: index) -> index {
    // expected-error @+1 {{an affine divisor is 0}}
    %r = affine.apply affine_map<(d0) -> ((d0 floordiv 0) mod 3)>(%i)
    return %r : index
  }
}

// -----

gpu.module @m {
  func.func @f() -> i32 {
    // expected-error @+1 {{is for another vendor than sm_90}}
    %r = rocdl.workitem.id.x : i32
    return %r : i32
  }
}

// -----

gpu.module @m {
  // expected-error @+4 {{an integer has 1000000 bits, above the limit of 4096}}
  // expected-error @+3 {{a float has 128 bits, above the limit of 64}}
  // expected-error @+2 {{has 1000000 elements, above the limit of 16384}}
  // expected-error @+1 {{is scalable}}
  func.func @f(%a: i1000000, %b: f128, %c: vector<1000x1000xf32>, %d: vector<[4]xf32>) {
    return
  }
}

// -----

// expected-error @+1 {{cannot start with 'llvm.'}}
func.func @llvm.mine() {
  return
}
