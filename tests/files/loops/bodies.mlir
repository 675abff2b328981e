// A parallel loop may hold any code that a kernel can, and may be empty or lie around device code.
// RUN: run() { warpbound run %s --check --offload "$@" > out 2> said; test ! -s said; }
// RUN: for chip in sm_90 gfx942; do
// RUN:   for entry in histogram ragged control nested odd_types around_mapped; do
// RUN:     run --chip $chip --entry $entry
// RUN:     grep -c '^launch ' out
// RUN:   done
// RUN: done
// RUN: run --chip sm_90 --entry empty
// RUN: for bounds in 5,5,1 9,-4,2 -7,90,13; do run --chip gfx1100 --entry run_time_bounds --args _,$bounds; done

func.func @histogram(%values: memref<1000xi8>, %bins: memref<256xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (1000) {
    %value = memref.load %values[%i] : memref<1000xi8>
    %bin = arith.index_castui %value : i8 to index
    %old = memref.atomic_rmw addi %one, %bins[%bin] : (i32, memref<256xi32>) -> i32
  }
  return
}

// The bounds of the inner loop come from memory, as in a sparse matrix.
func.func @ragged(%lengths: memref<50xi8>, %m: memref<50x256xi32>, %sums: memref<50xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  scf.forall (%i) in (50) {
    %byte = memref.load %lengths[%i] : memref<50xi8>
    %length = arith.index_castui %byte : i8 to index
    %sum = scf.parallel (%j) = (%c0) to (%length) step (%c1) init (%zero) -> i32 {
      %x = memref.load %m[%i, %j] : memref<50x256xi32>
      scf.reduce(%x : i32) {
      ^bb0(%a: i32, %b: i32):
        %r = arith.addi %a, %b : i32
        scf.reduce.return %r : i32
      }
    }
    memref.store %sum, %sums[%i] : memref<50xi32>
  }
  return
}

func.func @control(%m: memref<40x90xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.forall (%i) in (40) {
    %turns = arith.remui %i, %c3 : index
    %last = scf.while (%turn = %c0) : (index) -> index {
      %goes_on = arith.cmpi ult, %turn, %turns : index
      scf.condition(%goes_on) %turn : index
    } do {
    ^bb0(%turn: index):
      %first = memref.load %m[%i, %c0] : memref<40x90xi32>
      scf.forall (%j) in (90) {
        %old = memref.load %m[%i, %j] : memref<40x90xi32>
        %new = arith.addi %old, %first : i32
        memref.store %new, %m[%i, %j] : memref<40x90xi32>
      }
      %next = arith.addi %turn, %c1 : index
      scf.yield %next : index
    }
    scf.execute_region {
      %is_odd = arith.index_cast %i : index to i1
      cf.cond_br %is_odd, ^odd, ^done
    ^odd:
      scf.forall (%j) in (90) {
        %position = arith.index_cast %j : index to i32
        %old = memref.load %m[%i, %j] : memref<40x90xi32>
        %new = arith.xori %old, %position : i32
        memref.store %new, %m[%i, %j] : memref<40x90xi32>
      }
      cf.br ^done
    ^done:
      scf.yield
    }
  }
  return
}

// The division must not run for the outer loop that has no iterations.
func.func @nested(%m: memref<6x7x8xindex>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  scf.forall (%i) in (6) {
    scf.forall (%j) in (%i) {
      %count = arith.divui %c8, %i : index
      scf.forall (%k) in (%count) {
        memref.store %count, %m[%i, %j, %k] : memref<6x7x8xindex>
      }
    }
  }
  return
}

func.func @odd_types(%m: memref<5000xbf16>, %out: memref<5000xf32>) -> (i1, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant 5000 : index
  %false = arith.constant false
  %zero = arith.constant 0.0 : f32
  %first = memref.load %out[%c0] : memref<5000xf32>
  %turn = complex.create %first, %first : complex<f32>
  %start = complex.create %zero, %zero : complex<f32>
  %any, %sum = scf.parallel (%i) = (%c0) to (%size) step (%c1) init (%false, %start) -> (i1, complex<f32>) {
    %x = memref.load %m[%i] : memref<5000xbf16>
    %wide = arith.extf %x : bf16 to f32
    %whole = math.ceil %wide : f32
    %z = complex.create %whole, %whole : complex<f32>
    %turned = complex.add %z, %turn : complex<f32>
    %part = complex.im %turned : complex<f32>
    memref.store %part, %out[%i] : memref<5000xf32>
    %is_positive = arith.cmpf ogt, %wide, %zero : f32
    scf.reduce(%is_positive, %z : i1, complex<f32>) {
    ^bb0(%a: i1, %b: i1):
      %r = arith.xori %a, %b : i1
      scf.reduce.return %r : i1
    }, {
    ^bb0(%a: complex<f32>, %b: complex<f32>):
      %r = complex.add %a, %b : complex<f32>
      scf.reduce.return %r : complex<f32>
    }
  }
  %real = complex.re %sum : complex<f32>
  return %any, %real : i1, f32
}

func.func @around_mapped(%m: memref<3x64xindex>) {
  affine.for %i = 0 to 3 {
    scf.forall (%j) in (64) {
      memref.store %j, %m[%i, %j] : memref<3x64xindex>
    } {mapping = [#gpu.thread<x>]}
    affine.for %j = 0 to affine_map<(i) -> (i + 40)>(%i) {
      affine.store %i, %m[%i, 63 - %j] : memref<3x64xindex>
    }
  }
  return
}

func.func @empty(%m: memref<4xindex>) {
  affine.for %i = 0 to 4 {
  }
  scf.forall (%i) in (0) {
    memref.store %i, %m[%i] : memref<4xindex>
  }
  return
}

func.func @run_time_bounds(%m: memref<100xindex>, %lower: index, %upper: index, %step: index) {
  scf.parallel (%i) = (%lower) to (%upper) step (%step) {
    %place = arith.subi %i, %lower : index
    memref.store %i, %m[%place] : memref<100xindex>
  }
  return
}
