// The totals of shared and private memory count padding, and all that a kernel calls.
// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-verify-launches=chip=sm_60

gpu.module @padding {
  memref.global "private" @a : memref<1xi8, 3> = uninitialized {alignment = 1024}
  memref.global "private" @b : memref<49000xi8, 3> = uninitialized {alignment = 1024}
  // expected-error @+1 {{50024 bytes of static shared memory, above the limit of 49152}}
  gpu.func @k() kernel {
    %a = memref.get_global @a : memref<1xi8, 3>
    %b = memref.get_global @b : memref<49000xi8, 3>
    gpu.return
  }
}

// -----

gpu.module @indirect {
  memref.global "private" @tile : memref<50000xi8, 3> = uninitialized
  func.func private @uses() {
    %tile = memref.get_global @tile : memref<50000xi8, 3>
    return
  }
  // expected-error @+1 {{50000 bytes of static shared memory}}
  gpu.func @k() kernel {
    %uses = func.constant @uses : () -> ()
    func.call_indirect %uses() : () -> ()
    gpu.return
  }
}

// -----

!buffer = memref<200000xi8>
gpu.module @stacks {
  func.func private @use(!buffer)
  func.func private @leaf() {
    %buffer = memref.alloca() : !buffer
    func.call @use(%buffer) : (!buffer) -> ()
    return
  }
  func.func private @middle() {
    %buffer = memref.alloca() : !buffer
    func.call @use(%buffer) : (!buffer) -> ()
    func.call @leaf() : () -> ()
    return
  }
  // One call ends before the next begins.
  gpu.func @in_turn() kernel {
    func.call @leaf() : () -> ()
    func.call @middle() : () -> ()
    func.call @leaf() : () -> ()
    gpu.return
  }
  // expected-error @+1 {{needs 600000 bytes of private memory for each thread, above the limit of 524288}}
  gpu.func @nested() kernel {
    %buffer = memref.alloca() : !buffer
    func.call @use(%buffer) : (!buffer) -> ()
    func.call @middle() : () -> ()
    gpu.return
  }
}
