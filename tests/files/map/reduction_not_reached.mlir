// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-map-forall=chip=sm_90 -o /dev/null

func.func @f(%x: i32, %n: index) {
  scf.forall (%t) in (64) {
    %is_low = arith.cmpi ult, %t, %n : index
    // expected-note @+1 {{the threads may part here}}
    scf.if %is_low {
      // expected-error @+1 {{every thread of the block must reach this reduction}}
      %sum = gpu.all_reduce add %x {} : (i32) -> i32
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// The callee branches on an argument that differs among the threads.
func.func private @sum_if(%takes_part: i1, %x: i32) {
  // expected-note @+1 {{the threads may part here}}
  cf.cond_br %takes_part, ^sum, ^done
^sum:
  // expected-error @+1 {{every thread of the block must reach this reduction}}
  %sum = gpu.all_reduce add %x {} : (i32) -> i32
  cf.br ^done
^done:
  return
}
func.func @f(%x: i32, %n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %is_low = arith.cmpi ult, %tx, %n : index
    func.call @sum_if(%is_low, %x) : (i1, i32) -> ()
    gpu.terminator
  }
  return
}

// -----

func.func @f(%x: i32, %n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %is_high = arith.cmpi uge, %tx, %n : index
    scf.if %is_high {
      // expected-note @+1 {{the threads may part here}}
      simt.exit
    }
    // expected-error @+1 {{every thread of the block must reach this reduction}}
    %sum = gpu.all_reduce add %x {} : (i32) -> i32
    gpu.terminator
  }
  return
}
