// Kernels that no driver could launch.
// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower

gpu.module @result [#nvvm.target<chip = "sm_90">] {
  // expected-error @+1 {{a kernel must return void}}
  llvm.func @k(%x: i32) -> i32 attributes {gpu.kernel} {
    llvm.return %x : i32
  }
}

// -----

gpu.module @result_of_func [#rocdl.target<chip = "gfx942">] {
  // expected-error @+1 {{a kernel must return void}}
  func.func @k(%x: f32) -> f32 attributes {gpu.kernel} {
    return %x : f32
  }
}

// -----

gpu.module @sizes [#nvvm.target<chip = "sm_90">] {
  llvm.func @fits(%table: !llvm.array<4352 x i8>) attributes {gpu.kernel} {
    llvm.return
  }
  // expected-error @+1 {{parameters have 40008 bytes, above the limit of}}
  llvm.func @k(%x: i8, %table: !llvm.ptr {llvm.byval = !llvm.array<5000 x i64>}) attributes {gpu.kernel} {
    llvm.return
  }
}

// -----

gpu.module @by_value [#rocdl.target<chip = "gfx942">] {
  // expected-error @+1 {{cannot have a parameter with llvm.byval: use llvm.byref}}
  llvm.func @k(%x: !llvm.ptr {llvm.byval = i32}) attributes {gpu.kernel} {
    llvm.return
  }
}
