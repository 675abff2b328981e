// An argument needs no upload if a nest is sure to write all of it, also by tiles of which the last is partial.
// RUN: uploads() { warpbound run %s --chip sm_90 --check --traffic --entry $1 --args _ | grep "traffic: $2 bytes up"; }
// RUN: uploads tiled 0
// RUN: uploads guarded 0
// RUN: uploads stops_short 400
// RUN: uploads other_branch 400

func.func @tiled(%m: memref<100xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (4) {
    %count = affine.min affine_map<(b) -> (32, 100 - 32 * b)>(%b)
    scf.forall (%t) in (%count) {
      %i = affine.apply affine_map<(b, t) -> (32 * b + t)>(%b, %t)
      memref.store %one, %m[%i] : memref<100xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

func.func @guarded(%m: memref<100xi32>) {
  %one = arith.constant 1 : i32
  %end = arith.constant 100 : index
  scf.forall (%i) in (128) {
    %inside = arith.cmpi ult, %i, %end : index
    scf.if %inside {
      memref.store %one, %m[%i] : memref<100xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @stops_short(%m: memref<100xi32>) {
  %one = arith.constant 1 : i32
  %end = arith.constant 99 : index
  scf.forall (%i) in (128) {
    %inside = arith.cmpi ult, %i, %end : index
    scf.if %inside {
      memref.store %one, %m[%i] : memref<100xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @other_branch(%m: memref<100xi32>) {
  %one = arith.constant 1 : i32
  %end = arith.constant 100 : index
  scf.forall (%i) in (100) {
    %inside = arith.cmpi ult, %i, %end : index
    scf.if %inside {
    } else {
      memref.store %one, %m[%i] : memref<100xi32>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}
