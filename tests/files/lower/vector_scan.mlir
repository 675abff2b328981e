// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run integers 4=6:-3:5:-9,=0,=0,=0,=0,=0,=0,=0,=0,=0; run floats 4=2:-3:nan:4,=0,=0,=0,=0,=0,=0
// RUN:     run exclusive 4=1:2:3:4,=10; run inclusive 4=1:2:3:4,=50; run single 1=5,=10
// RUN:     run outer 3x1x2=1:2:3:4:5:6,1x2=10:20
// RUN:     run middle 1x3x2=1:2:3:4:5:6,1x2=10:20
// RUN:     run inner 2x1x3=1:2:3:4:5:6,2x1=10:20
// RUN:   } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Integers with a sign are refused.
// RUN: sed 's/arith.constant 0 : i8/ub.poison : i8/; s/i8/ui8/g' %s > unsigned.mlir
// RUN: not warpbound compile unsigned.mlir --chip sm_90 -o code 2> error
// RUN: grep -q "error: .*vector.scan" error

// Both sides of --check share the rewrite, so only the numbers here judge it.

// Each argument after the first gets the totals of the kind that it is named for.
// CHECK: argument 1: 4xi32 [6, 3, 8, -1]
// CHECK: argument 2: 4xi32 [6, -18, -90, 810]
// CHECK: argument 3: 4xi32 [6, 6, 5, 5]
// CHECK: argument 4: 4xi32 [6, -3, -3, -9]
// CHECK: argument 5: 4xi32 [6, -3, -3, -3]
// CHECK: argument 6: 4xi32 [6, 6, 6, 6]
// CHECK: argument 7: 4xi32 [6, 4, 4, 4]
// CHECK: argument 8: 4xi32 [6, -1, -1, -1]
// CHECK: argument 9: 4xi32 [6, -5, -2, 9]
func.func @integers(
    %m: memref<4xi32>, %add: memref<4xi32>, %mul: memref<4xi32>, %minui: memref<4xi32>,
    %minsi: memref<4xi32>, %maxui: memref<4xi32>, %maxsi: memref<4xi32>, %and: memref<4xi32>,
    %or: memref<4xi32>, %xor: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  scf.forall (%t) in (1) {
    %v = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>
    %unused = arith.constant dense<9> : vector<i32>
    %by_add:2 = vector.scan <add>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_add#0, %add[%c0] : memref<4xi32>, vector<4xi32>
    %by_mul:2 = vector.scan <mul>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_mul#0, %mul[%c0] : memref<4xi32>, vector<4xi32>
    %by_minui:2 = vector.scan <minui>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_minui#0, %minui[%c0] : memref<4xi32>, vector<4xi32>
    %by_minsi:2 = vector.scan <minsi>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_minsi#0, %minsi[%c0] : memref<4xi32>, vector<4xi32>
    %by_maxui:2 = vector.scan <maxui>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_maxui#0, %maxui[%c0] : memref<4xi32>, vector<4xi32>
    %by_maxsi:2 = vector.scan <maxsi>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_maxsi#0, %maxsi[%c0] : memref<4xi32>, vector<4xi32>
    %by_and:2 = vector.scan <and>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_and#0, %and[%c0] : memref<4xi32>, vector<4xi32>
    %by_or:2 = vector.scan <or>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_or#0, %or[%c0] : memref<4xi32>, vector<4xi32>
    %by_xor:2 = vector.scan <xor>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
    vector.store %by_xor#0, %xor[%c0] : memref<4xi32>, vector<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// Each argument after the first gets the totals of the kind that it is named for.
// CHECK: argument 1: 4xf32 [2.0, -1.0, NaN, NaN]
// CHECK: argument 2: 4xf32 [2.0, -6.0, NaN, NaN]
// CHECK: argument 3: 4xf32 [2.0, -3.0, -3.0, -3.0]
// CHECK: argument 4: 4xf32 [2.0, 2.0, 2.0, 4.0]
// CHECK: argument 5: 4xf32 [2.0, -3.0, NaN, NaN]
// CHECK: argument 6: 4xf32 [2.0, 2.0, NaN, NaN]
func.func @floats(
    %m: memref<4xf32>, %add: memref<4xf32>, %mul: memref<4xf32>, %minnumf: memref<4xf32>,
    %maxnumf: memref<4xf32>, %minimumf: memref<4xf32>, %maximumf: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  scf.forall (%t) in (1) {
    %v = vector.load %m[%c0] : memref<4xf32>, vector<4xf32>
    %unused = arith.constant dense<9.0> : vector<f32>
    %by_add:2 = vector.scan <add>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_add#0, %add[%c0] : memref<4xf32>, vector<4xf32>
    %by_mul:2 = vector.scan <mul>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_mul#0, %mul[%c0] : memref<4xf32>, vector<4xf32>
    %by_minnumf:2 = vector.scan <minnumf>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_minnumf#0, %minnumf[%c0] : memref<4xf32>, vector<4xf32>
    %by_maxnumf:2 = vector.scan <maxnumf>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_maxnumf#0, %maxnumf[%c0] : memref<4xf32>, vector<4xf32>
    %by_minimumf:2 = vector.scan <minimumf>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_minimumf#0, %minimumf[%c0] : memref<4xf32>, vector<4xf32>
    %by_maximumf:2 = vector.scan <maximumf>, %v, %unused {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
    vector.store %by_maximumf#0, %maximumf[%c0] : memref<4xf32>, vector<4xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// An exclusive scan starts from the initial value, and its last total leaves out the last element.
// CHECK: argument 0: 4xi64 [10, 11, 13, 16]
// CHECK: argument 1: 1xi64 [16]
func.func @exclusive(%m: memref<4xindex>, %carry: memref<1xindex>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : index
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0], %pad : memref<4xindex>, vector<4xindex>
    %initial = vector.transfer_read %carry[%c0], %pad : memref<1xindex>, vector<index>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = false, reduction_dim = 0} : vector<4xindex>, vector<index>
    vector.transfer_write %totals, %m[%c0] : vector<4xindex>, memref<4xindex>
    vector.transfer_write %last, %carry[%c0] : vector<index>, memref<1xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}

// An inclusive scan ignores the initial value.
// CHECK: argument 0: 4xf16 [1.0, 3.0, 6.0, 10.0]
// CHECK: argument 1: 1xf16 [10.0]
func.func @inclusive(%m: memref<4xf16>, %carry: memref<1xf16>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f16
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0], %pad : memref<4xf16>, vector<4xf16>
    %initial = vector.transfer_read %carry[%c0], %pad : memref<1xf16>, vector<f16>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = true, reduction_dim = 0} : vector<4xf16>, vector<f16>
    vector.transfer_write %totals, %m[%c0] : vector<4xf16>, memref<4xf16>
    vector.transfer_write %last, %carry[%c0] : vector<f16>, memref<1xf16>
  } {mapping = [#gpu.thread<x>]}
  return
}

// One element leaves nothing to combine.
// CHECK: argument 0: 1xi8 [10]
// CHECK: argument 1: 1xi8 [10]
func.func @single(%m: memref<1xi8>, %carry: memref<1xi8>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i8
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0], %pad : memref<1xi8>, vector<1xi8>
    %initial = vector.transfer_read %carry[%c0], %pad : memref<1xi8>, vector<i8>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = false, reduction_dim = 0} : vector<1xi8>, vector<i8>
    vector.transfer_write %totals, %m[%c0] : vector<1xi8>, memref<1xi8>
    vector.transfer_write %last, %carry[%c0] : vector<i8>, memref<1xi8>
  } {mapping = [#gpu.thread<x>]}
  return
}

// Along the outermost dimension, whole rows are combined.
// CHECK: argument 0: 3x1x2xi32 [10, 20, 11, 22, 14, 26]
// CHECK: argument 1: 1x2xi32 [14, 26]
func.func @outer(%m: memref<3x1x2xi32>, %carry: memref<1x2xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0, %c0, %c0], %pad : memref<3x1x2xi32>, vector<3x1x2xi32>
    %initial = vector.transfer_read %carry[%c0, %c0], %pad : memref<1x2xi32>, vector<1x2xi32>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = false, reduction_dim = 0} : vector<3x1x2xi32>, vector<1x2xi32>
    vector.transfer_write %totals, %m[%c0, %c0, %c0] : vector<3x1x2xi32>, memref<3x1x2xi32>
    vector.transfer_write %last, %carry[%c0, %c0] : vector<1x2xi32>, memref<1x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// Along any other, each row is scanned on its own.
// CHECK: argument 0: 1x3x2xf32 [1.0, 2.0, 4.0, 6.0, 9.0, 12.0]
// CHECK: argument 1: 1x2xf32 [9.0, 12.0]
func.func @middle(%m: memref<1x3x2xf32>, %carry: memref<1x2xf32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0, %c0, %c0], %pad : memref<1x3x2xf32>, vector<1x3x2xf32>
    %initial = vector.transfer_read %carry[%c0, %c0], %pad : memref<1x2xf32>, vector<1x2xf32>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = true, reduction_dim = 1} : vector<1x3x2xf32>, vector<1x2xf32>
    vector.transfer_write %totals, %m[%c0, %c0, %c0] : vector<1x3x2xf32>, memref<1x3x2xf32>
    vector.transfer_write %last, %carry[%c0, %c0] : vector<1x2xf32>, memref<1x2xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// Along the innermost, each has its own element of the initial value.
// CHECK: argument 0: 2x1x3xi32 [10, 11, 13, 20, 24, 29]
// CHECK: argument 1: 2x1xi32 [13, 29]
func.func @inner(%m: memref<2x1x3xi32>, %carry: memref<2x1xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0, %c0, %c0], %pad : memref<2x1x3xi32>, vector<2x1x3xi32>
    %initial = vector.transfer_read %carry[%c0, %c0], %pad : memref<2x1xi32>, vector<2x1xi32>
    %totals, %last = vector.scan <add>, %v, %initial {inclusive = false, reduction_dim = 2} : vector<2x1x3xi32>, vector<2x1xi32>
    vector.transfer_write %totals, %m[%c0, %c0, %c0] : vector<2x1x3xi32>, memref<2x1x3xi32>
    vector.transfer_write %last, %carry[%c0, %c0] : vector<2x1xi32>, memref<2x1xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
