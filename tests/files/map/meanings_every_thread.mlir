// A warpgroup changes its registers together, and each thread waits for its own copies, so neither op is
// left to the first thread.
// RUN: warpbound-opt %s --wb-map-forall=chip=sm_90a --canonicalize | FileCheck %s --implicit-check-not=scf.if

// CHECK: nvvm.setmaxregister
// CHECK: nvvm.cp.async.wait.group
func.func @f(%m: memref<128xindex>) {
  scf.forall (%block) in (1) {
    nvvm.setmaxregister decrease 40
    scf.forall (%i) in (128) { memref.store %i, %m[%i] : memref<128xindex> } {mapping = [#gpu.thread<x>]}
    nvvm.cp.async.wait.group 0
  } {mapping = [#gpu.block<x>]}
  return
}
