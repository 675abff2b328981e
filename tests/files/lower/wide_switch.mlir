// RUN: warpbound run %s --chip sm_90 --check --args 4=1:4294967297:-4294967295:2,=0,=0 | FileCheck %s

// All but the last selector have the same low 32 bits.
// CHECK: argument 1: 4xi32 [10, 20, 20, 20]
// CHECK: argument 2: 4xi32 [20, 10, 20, 20]
func.func @f(%selectors: memref<4xindex>, %small: memref<4xi32>, %large: memref<4xi32>) {
  %hit = arith.constant 10 : i32
  %miss = arith.constant 20 : i32
  scf.forall (%i) in (4) {
    %k = memref.load %selectors[%i] : memref<4xindex>
    %a = scf.index_switch %k -> i32 case 1 { scf.yield %hit : i32 } default { scf.yield %miss : i32 }
    %b = scf.index_switch %k -> i32 case 4294967297 { scf.yield %hit : i32 } default { scf.yield %miss : i32 }
    memref.store %a, %small[%i] : memref<4xi32>
    memref.store %b, %large[%i] : memref<4xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
