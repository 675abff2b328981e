// Divergent branches and idle lanes.
// RUN: warpbound run %s --entry branches --chip sm_90 --profile | FileCheck %s --check-prefix=NARROW
// RUN: warpbound run %s --entry branches --chip gfx942 --profile | FileCheck %s --check-prefix=WIDE
// RUN: warpbound run %s --entry loops --chip sm_90 --profile --args _,=1 | FileCheck %s --check-prefix=LOOPS
// RUN: warpbound run %s --entry partial --chip sm_90 --profile | FileCheck %s --check-prefix=PARTIAL
// RUN: warpbound run %s --entry calls --chip sm_90 --profile | FileCheck %s --check-prefix=CALLS
// RUN: warpbound run %s --entry nothing --chip sm_90 --profile | FileCheck %s --check-prefix=NOTHING
!buffer = memref<128xi32>

func.func @branches(%a: !buffer, %b: !buffer, %c: !buffer) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  scf.forall (%i) in (128) {
    %rest = arith.remui %i, %c4 : index
    %is_fourth = arith.cmpi eq, %rest, %c0 : index
    // NARROW: {{^ *}}[[#@LINE+4]] {{.*}} 4 of 4
    // WIDE: {{^ *}}[[#@LINE+3]] {{.*}} 2 of 2
    // NARROW: {{^ *}}[[#@LINE+3]] {{[0-9]+}} 75% global store 4 4 16 4
    // WIDE: {{^ *}}[[#@LINE+2]] {{[0-9]+}} 75% global store 4 2 4 2
    scf.if %is_fourth {
      memref.store %one, %a[%i] : !buffer
    }
    // The lanes have come together again.
    // NARROW: {{^ *}}[[#@LINE+2]] {{.*}} global store 4 4 16 16
    // WIDE: {{^ *}}[[#@LINE+1]] {{.*}} global store 4 2 4 4
    memref.store %one, %b[%i] : !buffer
    // This parts whole warps of 32, but the lanes of one wave of 64.
    %is_early = arith.cmpi ult, %i, %c32 : index
    // NARROW: {{^ *}}[[#@LINE+4]] {{.*}} 0 of 4
    // WIDE: {{^ *}}[[#@LINE+3]] {{.*}} 1 of 2
    // NARROW: {{^ *}}[[#@LINE+3]] {{[0-9]+}} 0% global store 4 1 4 4
    // WIDE: {{^ *}}[[#@LINE+2]] {{[0-9]+}} 50% global store 4 1 1 1
    scf.if %is_early {
      memref.store %one, %c[%i] : !buffer
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// Lane i takes i + 1 turns, so the warp takes 32, with 32, 31, ..., 1 lanes: 528 of 1,024. In turn t the
// lanes from t up touch 4 - t / 8 sectors. In every turn but the last, one lane leaves the others.
// The step, which is 1, comes from memory so that the loop is not unrolled.
func.func @loops(%m: memref<32x32xi32>, %steps: memref<1xindex>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  scf.forall (%i) in (32) {
    // LOOPS: {{^ *}}[[#@LINE+2]] {{[0-9]+}} 49% global store 4 32 80 80
    scf.while (%turn = %c0) : (index) -> index {
      memref.store %one, %m[%turn, %i] : memref<32x32xi32>
      %step = memref.load %steps[%c0] : memref<1xindex>
      %next = arith.addi %turn, %step : index
      %goes_on = arith.cmpi ule, %next, %i : index
      // LOOPS: {{^ *}}[[#@LINE+1]] {{.*}} 31 of 32
      scf.condition(%goes_on) %next : index
    } do {
    ^bb0(%turn: index):
      scf.yield %turn : index
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// A block of 40 threads has two warps, and 24 of their 64 lanes are idle. Launches add up.
// PARTIAL: kernel partial_kernel {{.*}}: 3 launches, 6 warps
// PARTIAL: all {{[0-9]+}} 38% 6 15 0
// PARTIAL: worst line: {{.*}}: idle lanes, 38% of all
func.func @partial(%a: !buffer) {
  %one = arith.constant 1 : i32
  affine.for %launch = 0 to 3 {
    scf.forall (%i) in (40) {
      memref.store %one, %a[%i] : !buffer
    } {mapping = [#gpu.thread<x>]}
  }
  return
}

// Lanes that reach a function from different calls do not run it together.
// CALLS: {{^ *}}[[#@LINE+3]] {{[0-9]+}} 50% global store 4 2 4 4
func.func private @put(%a: !buffer, %i: index) attributes {no_inline} {
  %value = arith.index_cast %i : index to i32
  memref.store %value, %a[%i] : !buffer
  return
}

func.func @calls(%a: !buffer, %b: !buffer) {
  %c16 = arith.constant 16 : index
  %one = arith.constant 1 : i32
  scf.forall (%i) in (32) {
    %is_early = arith.cmpi ult, %i, %c16 : index
    scf.if %is_early {
      func.call @put(%a, %i) : (!buffer, index) -> ()
      memref.store %one, %b[%i] : !buffer
    } else {
      memref.store %one, %b[%i] : !buffer
      func.call @put(%a, %i) : (!buffer, index) -> ()
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// NOTHING: no kernel was launched
func.func @nothing() {
  return
}
