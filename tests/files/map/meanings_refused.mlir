// An op that the table of meanings refuses, or does not know, cannot be mapped.
// RUN: warpbound-opt %s --wb-map-forall --split-input-file --verify-diagnostics

func.func @refused(%answer: !llvm.ptr<3>, %barrier: !llvm.ptr<3>) {
  scf.forall (%block) in (4) {
    // expected-error @+1 {{cannot run this op: it takes over other blocks}}
    nvvm.clusterlaunchcontrol.try.cancel %answer, %barrier
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func private @callee() {
  // expected-error @+1 {{does not know which threads must run it}}
  "nvvm.not_yet_invented"() : () -> ()
  return
}

func.func @unknown() {
  scf.forall (%block) in (4) {
    func.call @callee() : () -> ()
  } {mapping = [#gpu.block<x>]}
  return
}
