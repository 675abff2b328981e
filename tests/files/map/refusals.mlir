// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-map-forall=chip=sm_90

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{mixes block and thread}}
  scf.forall (%i, %j) in (2, 2) {
    memref.store %one, %m[%i] : memref<4096xi32>
  } {mapping = [#gpu.block<x>, #gpu.thread<y>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{mixes linear and 3-D}}
  scf.forall (%i, %j) in (2, 2) {
    memref.store %one, %m[%i] : memref<4096xi32>
  } {mapping = [#gpu.thread<x>, #gpu.thread<linear_dim_1>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{duplicate}}
  scf.forall (%i, %j) in (2, 2) {
    memref.store %one, %m[%i] : memref<4096xi32>
  } {mapping = [#gpu.thread<x>, #gpu.thread<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{lanes can only be mapped by linear_dim}}
  scf.forall (%i) in (2) {
    memref.store %one, %m[%i] : memref<4096xi32>
  } {mapping = [#gpu.lane<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{iterations overflow}}
  scf.forall (%i, %j) in (4611686018427387904, 4) {
    memref.store %one, %m[%j] : memref<4096xi32>
  } {mapping = [#gpu.block<linear_dim_0>, #gpu.block<linear_dim_1>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    // expected-error @+1 {{8 iterations, but its mask enables only 2}}
    scf.forall (%t) in (8) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<linear_dim_0>, #gpu.mask<3>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%t) in (64) {
      // expected-error @+1 {{mask 0x2 cannot be honoured}}
      scf.forall (%u) in (1) {
        memref.store %one, %m[%t] : memref<4096xi32>
      } {mapping = [#gpu.thread<linear_dim_0>, #gpu.mask<2>]}
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  scf.forall (%b) in (2) {
    scf.forall (%w) in (2) {
      // expected-error @+1 {{needs all threads of a block, but it is inside the iteration of one warp}}
      gpu.barrier
    } {mapping = [#gpu.warp<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (20) {
      // expected-error @+1 {{leaves some idle}}
      %mask = simt.lane_mask
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    %id = gpu.thread_id x
    %low = arith.cmpi ult, %id, %c4 : index
    // expected-note @+1 {{that is here}}
    scf.if %low {
    // expected-error @+1 {{differ among threads}}
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    }
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %ticket = memref.atomic_rmw addi %one, %m[%c0] : (i32, memref<4096xi32>) -> i32
    %odd = arith.trunci %ticket : i32 to i1
    // expected-note @+1 {{that is here}}
    scf.if %odd {
    // expected-error @+1 {{differ among threads}}
    scf.forall (%t) in (64) {
      memref.store %one, %m[%t] : memref<4096xi32>
    } {mapping = [#gpu.thread<x>]}
    }
    gpu.terminator
  }
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  scf.forall (%b) in (2) {
    // expected-error @+1 {{no bound on its size}}
    %buffer = memref.alloc(%n) : memref<?xi32>
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  scf.forall (%b) in (2) {
    // expected-error @+1 {{needs 240000 bytes of shared memory, above the limit of 232448}}
    %buffer = memref.alloc() : memref<60000xi32>
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%b) in (2) {
    %first = memref.alloc() : memref<4xi32>
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> memref<4xi32> {
    // expected-error @+1 {{outlives the iteration}}
    %new = memref.alloc() : memref<4xi32>
    // expected-note @+1 {{it leaves here}}
    scf.yield %new : memref<4xi32>
    }
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{make this buffer inside the block loop}}
  %tile = memref.alloc() : memref<64xi32, #gpu.address_space<workgroup>>
  scf.forall (%t) in (64) {
    // expected-note @+1 {{uses it here}}
    memref.store %one, %tile[%t] : memref<64xi32, #gpu.address_space<workgroup>>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  scf.forall (%b) in (2) {
    // expected-error @+1 {{cannot exit}}
    simt.exit
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @f(%m: memref<4096xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.forall (%b) in (4) {
      memref.store %one, %m[%b] : memref<4096xi32>
    } {mapping = [#gpu.block<x>]}
    // expected-error @+1 {{use separate launches}}
    scf.forall (%b) in (4) {
      memref.store %one, %m[%b] : memref<4096xi32>
    } {mapping = [#gpu.block<x>]}
    gpu.terminator
  }
  return
}

// -----

func.func @f(%t: tensor<4xi32>) -> tensor<4xi32> {
// expected-error @+1 {{bufferize first}}
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xi32> {
    scf.forall.in_parallel {}
  } {mapping = [#gpu.block<x>]}
  return %r : tensor<4xi32>
}
