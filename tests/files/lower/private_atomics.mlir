// RUN: for shared in true false; do
// RUN:   warpbound run %s --chip sm_90 --check --args _,_,=0,=0,3,$shared
// RUN: done
// RUN: warpbound compile %s --chip sm_90 -o code
// RUN: test "$(grep -c 'atom\.' code) $(grep -c isspacep.local code)" = "2 2"

// Only the callee and the choice between two buffers keep an atomic, and each asks first.
func.func private @bump(%m: memref<8xi32>, %i: index, %v: i32) attributes {no_inline} {
  %old = memref.atomic_rmw addi %v, %m[%i] : (i32, memref<8xi32>) -> i32
  return
}

func.func @f(%ints: memref<32x16xi32>, %floats: memref<32x16xf32>, %sums: memref<8xi32>, %counts: memref<8xi32>,
             %j: index, %shared: i1) {
  %c0 = arith.constant 0 : index
  %minus_two = arith.constant -2 : i32
  %c100 = arith.constant 100 : i32
  %half = arith.constant 0.5 : f32
  scf.forall (%t) in (32) {
    %own = memref.alloca() : memref<8xi32>
    %own_floats = memref.alloca() : memref<8xf32>
    %v = arith.index_cast %t : index to i32
    %negative = arith.subi %v, %c100 : i32
    memref.store %c100, %own[%j] : memref<8xi32>
    func.call @bump(%own, %j, %v) : (memref<8xi32>, index, i32) -> ()
    func.call @bump(%sums, %j, %v) : (memref<8xi32>, index, i32) -> ()
    %either = arith.select %shared, %counts, %own : memref<8xi32>
    %unused = memref.generic_atomic_rmw %either[%j] : memref<8xi32> {
    ^bb0(%old: i32):
      %new = arith.addi %old, %v : i32
      memref.atomic_yield %new : i32
    }
    %total = memref.load %own[%j] : memref<8xi32>
    %c15 = arith.constant 15 : index
    memref.store %total, %ints[%t, %c15] : memref<32x16xi32>

    // Each kind in turn. The old values show every step.
    %i0 = memref.atomic_rmw addi %negative, %own[%j] : (i32, memref<8xi32>) -> i32
    %i1 = memref.atomic_rmw xori %c100, %own[%j] : (i32, memref<8xi32>) -> i32
    %i2 = memref.atomic_rmw muli %negative, %own[%j] : (i32, memref<8xi32>) -> i32
    %i3 = memref.atomic_rmw maxs %v, %own[%j] : (i32, memref<8xi32>) -> i32
    %i4 = memref.atomic_rmw ori %c100, %own[%j] : (i32, memref<8xi32>) -> i32
    %i5 = memref.atomic_rmw mins %negative, %own[%j] : (i32, memref<8xi32>) -> i32
    %i6 = memref.atomic_rmw andi %minus_two, %own[%j] : (i32, memref<8xi32>) -> i32
    %i7 = memref.atomic_rmw minu %c100, %own[%j] : (i32, memref<8xi32>) -> i32
    %i8 = memref.atomic_rmw maxu %negative, %own[%j] : (i32, memref<8xi32>) -> i32
    %i9 = memref.atomic_rmw assign %v, %own[%j] : (i32, memref<8xi32>) -> i32
    %i10 = memref.atomic_rmw addi %v, %own[%j] : (i32, memref<8xi32>) -> i32
    %olds = vector.from_elements %i0, %i1, %i2, %i3, %i4, %i5, %i6, %i7, %i8, %i9, %i10 : vector<11xi32>
    vector.store %olds, %ints[%t, %c0] : memref<32x16xi32>, vector<11xi32>
    %x = memref.load %floats[%t, %c0] : memref<32x16xf32>
    memref.store %x, %own_floats[%j] : memref<8xf32>
    %f0 = memref.atomic_rmw addf %half, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f1 = memref.atomic_rmw maximumf %half, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f2 = memref.atomic_rmw mulf %x, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f3 = memref.atomic_rmw minimumf %half, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f4 = memref.atomic_rmw maxnumf %x, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f5 = memref.atomic_rmw minnumf %half, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %f6 = memref.atomic_rmw addf %x, %own_floats[%j] : (f32, memref<8xf32>) -> f32
    %float_olds = vector.from_elements %f0, %f1, %f2, %f3, %f4, %f5, %f6 : vector<7xf32>
    vector.store %float_olds, %floats[%t, %c0] : memref<32x16xf32>, vector<7xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
