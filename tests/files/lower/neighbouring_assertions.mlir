// Neighbouring assertions share a branch, and the first that fails still fires.
// RUN: warpbound run %s --chip sm_90 --args =7,3 | grep -c "argument 0: 1xi32 .2."
// RUN: fails() { not warpbound run %s --chip $1 --args =7,$2 2>&1; }
// RUN: fails sm_90 -1 | grep -c "is negative"
// RUN: fails sm_90 10 | grep -c "is too large"
// RUN: fails sm_90 0 | grep -c "is zero"
// RUN: for n in -1 10 0; do fails gfx942 $n | grep -c "traps"; done

// The bounds become one comparison. The division stays behind the assertion that guards it.
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s
// CHECK: setp.{{lt|gt}}.u32
func.func @f(%m: memref<1xi32>, %n: i32) {
  scf.forall (%i) in (1) {
    %zero = arith.constant 0 : i32
    %is_natural = arith.cmpi sge, %n, %zero : i32
    cf.assert %is_natural, "is negative"
    %ten = arith.constant 10 : i32
    %is_small = arith.cmpi slt, %n, %ten : i32
    cf.assert %is_small, "is too large"
    %x = memref.load %m[%i] : memref<1xi32>
    %can_divide = arith.cmpi ne, %n, %zero : i32
    cf.assert %can_divide, "is zero"
    %quotient = arith.divsi %x, %n : i32
    %is_some = arith.cmpi ne, %quotient, %ten : i32
    cf.assert %is_some, "is ten"
    memref.store %quotient, %m[%i] : memref<1xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
