// A check passes only if a kernel has run. A loop of no dimensions runs once, on the host too.
// RUN: warpbound run %s --chip sm_90 --check --args =1,false | FileCheck %s --check-prefix=NONE
// RUN: warpbound run %s --chip sm_90 --check --args =1,true | FileCheck %s
// NONE: argument 0: 2xi32 [1, 1]
// NONE-NOT: passed
// NONE: nothing was checked: the run launched no kernel
// CHECK: argument 0: 2xi32 [2, 2]
// CHECK: check passed: the results agree with the sequential meaning
func.func @f(%m: memref<2xi32>, %launches: i1) {
  scf.if %launches {
    scf.forall (%t) in (2) {
      scf.forall () in () {
        %x = memref.load %m[%t] : memref<2xi32>
        %y = arith.addi %x, %x : i32
        memref.store %y, %m[%t] : memref<2xi32>
      }
    } {mapping = [#gpu.thread<x>]}
  }
  return
}
