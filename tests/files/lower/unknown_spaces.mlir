// RUN: not warpbound compile %s --chip gfx942 2>&1 | grep -c 'error: gfx942 has no memrefs in the memory space 9'
// RUN: sed 's/, 9>/, #ptr.generic_space>/' %s > pointers.mlir
// RUN: not warpbound compile pointers.mlir --chip gfx942 2>&1 | grep -c 'error: gfx942 has no memrefs in .*ptr.generic_space'
func.func @f(%a: memref<4xi32, 9>, %v: i32) {
  scf.forall (%t) in (4) {
    %old = memref.atomic_rmw addi %v, %a[%t] : (i32, memref<4xi32, 9>) -> i32
  } {mapping = [#gpu.thread<x>]}
  return
}
