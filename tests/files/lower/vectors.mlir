// RUN: for chip in sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --strict --entry $1 --args=$2; }
// RUN:   { run masked_extremes 4=-3:-2:-5:7,3,=0,=0; run skipping_read 2x1x3=1:2:3:4:5:6,=0
// RUN:     run skipping_write 2x3=1:2:3:4:5:6,=0; run passed_through 2=1:2,=0; run rows 2x3=1:2:3:4:5:6,1,=0
// RUN:     run narrow_factors 2=-100:100,=0; run clamped 2x2=-3:0.5:1:3; } | FileCheck %s
// RUN:   warpbound compile %s --chip $chip -o code
// RUN: done

// Stock gets these wrong, crashes or leaves them, so the sequential meaning is no witness.

// CHECK: argument 2: 2xf32 [-2.0, inf]
// CHECK: argument 3: 1xi64 [3]
func.func @masked_extremes(%m: memref<4xf32>, %n: index, %out: memref<2xf32>, %sum: memref<1xindex>) {
  %c0 = arith.constant 0 : index
  %infinite = arith.constant dense<0x7F800000> : vector<4xf32>
  scf.forall (%t) in (1) {
    %mask = vector.create_mask %n : vector<4xi1>
    %v = vector.load %m[%c0] : memref<4xf32>, vector<4xf32>
    %max = vector.mask %mask { vector.reduction <maximumf>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
    %min = vector.mask %mask { vector.reduction <minimumf>, %infinite : vector<4xf32> into f32 } : vector<4xi1> -> f32
    %both = vector.from_elements %max, %min : vector<2xf32>
    vector.store %both, %out[%c0] : memref<2xf32>, vector<2xf32>
    %steps = vector.step : vector<4xindex>
    %total = vector.mask %mask { vector.reduction <add>, %steps : vector<4xindex> into index } : vector<4xi1> -> index
    memref.store %total, %sum[%c0] : memref<1xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 3x2xi32 [2, -1, 3, -1, -1, -1]
func.func @skipping_read(%m: memref<2x1x3xi32>, %out: memref<3x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant -1 : i32
  scf.forall (%t) in (1) {
    %mask = vector.constant_mask [1, 3] : vector<2x3xi1>
    %v = vector.transfer_read %m[%c0, %c0, %c1], %pad, %mask {permutation_map = affine_map<(i, j, k) -> (k, i)>}
        : memref<2x1x3xi32>, vector<3x2xi32>
    vector.transfer_write %v, %out[%c0, %c0] : vector<3x2xi32>, memref<3x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 2x1x3xi32 [1, 2, 0, 4, 5, 0]
func.func @skipping_write(%m: memref<2x3xi32>, %out: memref<2x1x3xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1 : i32
  scf.forall (%t) in (1) {
    %mask = vector.constant_mask [2, 2] : vector<2x3xi1>
    %v = vector.transfer_read %m[%c0, %c0], %pad : memref<2x3xi32>, vector<2x3xi32>
    vector.mask %mask {
      vector.transfer_write %v, %out[%c0, %c0, %c0] {permutation_map = affine_map<(i, j, k) -> (i, k)>}
          : vector<2x3xi32>, memref<2x1x3xi32>
    } : vector<2x3xi1>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 4xi32 [1, 2, -1, 9]
func.func @passed_through(%m: memref<2xi32>, %out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1 : i32
  %other = arith.constant dense<9> : vector<4xi32>
  scf.forall (%t) in (1) {
    %mask = vector.constant_mask [3] : vector<4xi1>
    %v = vector.mask %mask, %other { vector.transfer_read %m[%c0], %pad : memref<2xi32>, vector<4xi32> }
        : vector<4xi1> -> vector<4xi32>
    vector.store %v, %out[%c0] : memref<4xi32>, vector<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 2: 2x3xi32 [4, 5, 6, 4, 2, 6]
func.func @rows(%m: memref<2x3xi32>, %i: index, %out: memref<2x3xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1 : i32
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0, %c0], %pad : memref<2x3xi32>, vector<2x3xi32>
    %second = vector.extract %v[%i] : vector<3xi32> from vector<2x3xi32>
    %two = vector.extract %v[%t, %i] : i32 from vector<2x3xi32>
    %half = vector.shuffle %v, %v [-1, 1] : vector<2x3xi32>, vector<2x3xi32>
    %whole = vector.insert %second, %half[%t] : vector<3xi32> into vector<2x3xi32>
    %changed = vector.insert %two, %whole[%i, 1] : i32 into vector<2x3xi32>
    vector.transfer_write %changed, %out[%c0, %c0] : vector<2x3xi32>, memref<2x3xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 1: 2x2xi32 [10000, -10000, -10000, 10000]
#maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
func.func @narrow_factors(%m: memref<2xi8>, %out: memref<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0> : vector<2x2xi32>
  scf.forall (%t) in (1) {
    %flat = vector.load %m[%c0] : memref<2xi8>, vector<2xi8>
    %v = vector.shape_cast %flat : vector<2xi8> to vector<2x1xi8>
    %product = vector.contract {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
        %v, %v, %zeros : vector<2x1xi8>, vector<2x1xi8> into vector<2x2xi32>
    vector.transfer_write %product, %out[%c0, %c0] : vector<2x2xi32>, memref<2x2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: argument 0: 2x2xf32 [0.0, 0.5, 1.0, 2.0]
func.func @clamped(%m: memref<2x2xf32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %least = arith.constant dense<0.0> : vector<2x2xf32>
  %most = arith.constant dense<2.0> : vector<2x2xf32>
  scf.forall (%t) in (1) {
    %v = vector.transfer_read %m[%c0, %c0], %pad : memref<2x2xf32>, vector<2x2xf32>
    %within = math.clampf %v to [%least, %most] : vector<2x2xf32>
    vector.transfer_write %within, %m[%c0, %c0] : vector<2x2xf32>, memref<2x2xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
