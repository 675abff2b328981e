// RUN: warpbound run %s --chip sm_90 --check --args =0,5 | FileCheck %s

// CHECK: argument 0: {{.*}}min 5, max 5
func.func @f(%m: memref<64xi64>, %x: i64) {
  %unsigned = builtin.unrealized_conversion_cast %x : i64 to ui64
  scf.forall (%i) in (64) {
    %signless = builtin.unrealized_conversion_cast %unsigned : ui64 to i64
    memref.store %signless, %m[%i] : memref<64xi64>
  } {mapping = [#gpu.thread<x>]}
  return
}
