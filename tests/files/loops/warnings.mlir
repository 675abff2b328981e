// A loop that stays on the host gets one warning, which says why.
// RUN: warpbound-opt %s --wb-offload --verify-diagnostics > once.mlir
// RUN: warpbound-opt once.mlir --wb-lower=chip=sm_90 2> said
// RUN: test ! -s said
// RUN: for entry in recurrence large_scratch partly; do warpbound run %s --chip sm_90 --check --entry $entry; done
// RUN: warpbound run %s --chip sm_90 --check --entry float_sum --args _,1

func.func @recurrence(%m: memref<8x100xi32>) {
  // expected-warning @below {{this affine.for runs on the host, in sequence: an iteration may}}
  affine.for %i = 1 to 8 {
    affine.for %j = 1 to 99 {
      // expected-note @below {{the later access is here}}
      %above = affine.load %m[%i - 1, %j + 1] : memref<8x100xi32>
      %left = affine.load %m[%i, %j - 1] : memref<8x100xi32>
      %new = arith.subi %above, %left : i32
      // expected-note @below {{the earlier access is here}}
      affine.store %new, %m[%i, %j] : memref<8x100xi32>
    }
  }
  return
}

func.func @float_sum(%m: memref<100xf32>, %start: f32) -> f32 {
  // expected-warning @below {{the values that it carries cannot be combined in another order}}
  %sum = affine.for %i = 0 to 100 iter_args(%so_far = %start) -> f32 {
    %x = affine.load %m[%i] : memref<100xf32>
    %next = arith.addf %so_far, %x : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

func.func @large_scratch(%m: memref<4xi32>) {
  // expected-warning @below {{this scf.forall runs on the host, in sequence: the buffers that an iteration makes may be too large}}
  scf.forall (%i) in (4) {
    %scratch = memref.alloc() : memref<100000xi32>
    %x = memref.load %m[%i] : memref<4xi32>
    memref.store %x, %scratch[%i] : memref<100000xi32>
    memref.dealloc %scratch : memref<100000xi32>
  }
  return
}

func.func @partly(%m: memref<100xi32>, %out: memref<100xi32> {llvm.noalias}) {
  // expected-warning @below {{part of this affine.for runs on the host, in sequence: an iteration may read what an earlier one wrote}}
  affine.for %i = 1 to 100 {
    // expected-note @below {{the later access is here}}
    %before = affine.load %m[%i - 1] : memref<100xi32>
    // expected-note @below {{the earlier access is here}}
    affine.store %before, %m[%i] : memref<100xi32>
    %x = affine.load %m[%i] : memref<100xi32>
    affine.store %x, %out[%i] : memref<100xi32>
  }
  return
}

func.func private @printI64(i64)

func.func @calls_out(%m: memref<100xi64>) {
  // expected-warning @below {{this affine.parallel runs on the host, in sequence: it calls a function whose code is not known}}
  affine.parallel (%i) = (0) to (100) {
    %x = affine.load %m[%i] : memref<100xi64>
    // expected-note @below {{the cause is here}}
    func.call @printI64(%x) : (i64) -> ()
  }
  return
}

func.func @marked(%m: memref<100xindex>) {
  scf.forall (%i) in (100) {
    memref.store %i, %m[%i] : memref<100xindex>
  } {wb.sequential}
  return
}
