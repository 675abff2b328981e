// RUN: warpbound-opt %s --wb-optimize-indices | FileCheck %s

// CHECK-LABEL: @split_and_join
// CHECK-NEXT: %[[ID:.*]] = gpu.block_id
// CHECK-NEXT: return %[[ID]]
func.func @split_and_join() -> index {
  %id = gpu.block_id x upper_bound 100000
  %digits:3 = affine.delinearize_index %id into (7, 28) : index, index, index
  %flat = affine.linearize_index [%digits#0, %digits#1, %digits#2] by (7, 28) : index
  return %flat : index
}

// CHECK-LABEL: @decided
// CHECK-NOT: {{arith.cmpi|arith.min|arith.rem|affine}}
// CHECK: return %true
func.func @decided() -> (i1, index) {
  %id = gpu.thread_id x upper_bound 64
  %c64 = arith.constant 64 : index
  %below = arith.cmpi slt, %id, %c64 : index
  %same = affine.min affine_map<(d0) -> (d0 mod 100, 70)>(%id)
  return %below, %same : i1, index
}

// CHECK-LABEL: @assumed
// CHECK: arith.divui {{.*}} : i32
// CHECK: arith.divsi {{.*}} : index
func.func @assumed(%small: index, %any: index) -> (index, index) {
  %limit = arith.constant 1000000 : index
  %holds = arith.cmpi ult, %small, %limit : index
  llvm.intr.assume %holds : i1
  %size = gpu.block_dim x
  %a = arith.divsi %small, %size : index
  %b = arith.divsi %any, %size : index
  return %a, %b : index, index
}

// An assumption under a branch says nothing outside it.
// CHECK-LABEL: @assumed_in_a_branch
// CHECK: arith.divui {{.*}} : i32
// CHECK: else
// CHECK: arith.divsi {{.*}} : index
func.func @assumed_in_a_branch(%n: index, %flag: i1) -> index {
  %limit = arith.constant 1000 : index
  %size = gpu.block_dim x
  %r = scf.if %flag -> index {
    %holds = arith.cmpi ult, %n, %limit : index
    llvm.intr.assume %holds : i1
    %q = arith.divsi %n, %size : index
    scf.yield %q : index
  } else {
    %q = arith.divsi %n, %size : index
    scf.yield %q : index
  }
  return %r : index
}

// The second counter would pass 2^31 on its last step.
// CHECK-LABEL: @counters
// CHECK: scf.for {{.*}} : i32 {
// CHECK: scf.for {{.*}} step %c8{{[_0-9]*}} {
func.func @counters(%m: memref<index>) {
  %first = gpu.thread_id x
  %c8 = arith.constant 8 : index
  %fits = arith.constant 2147483640 : index
  %too_far = arith.constant 2147483641 : index
  scf.for %i = %first to %fits step %c8 { memref.store %i, %m[] : memref<index> }
  scf.for %i = %first to %too_far step %c8 { memref.store %i, %m[] : memref<index> }
  return
}
