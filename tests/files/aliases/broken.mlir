// Arguments that overlap against a promise get a warning, unless they are only read.
// RUN: warnings() { warpbound run %s --chip sm_90 --entry $1 --args $2 2>&1 > out; }
// RUN: warnings marked _,@0,_ | FileCheck %s
// RUN: warnings distinct _,@0 | FileCheck %s
// RUN: test -z "$(warnings marked _,_,@1)"
// CHECK: broken.mlir:{{[0-9]+}}:{{[0-9]+}}: warning: arguments 0 and 1 overlap, but are promised here to be apart
!m = memref<4xf32>

func.func @marked(%to: !m {llvm.noalias}, %a: !m {llvm.noalias}, %b: !m {llvm.noalias}) {
  scf.forall (%i) in (4) {
    %x = memref.load %a[%i] : !m
    %y = memref.load %b[%i] : !m
    %z = arith.addf %x, %y : f32
    memref.store %z, %to[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @distinct(%a0: !m, %b0: !m) {
  %a, %b = memref.distinct_objects %a0, %b0 : !m, !m
  scf.forall (%i) in (4) {
    %x = memref.load %a[%i] : !m
    memref.store %x, %b[%i] : !m
  } {mapping = [#gpu.thread<x>]}
  return
}
