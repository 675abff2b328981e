// A chain of sums that may wrap is one sum, and a chain of 40 views is followed to its buffer.
// RUN: sed -n '1,/^ *.. STEPS/p' %s > long.mlir
// RUN: for i in {0..39}; do
// RUN:   echo "%x$((i + 1)) = affine.apply affine_map<(d)[s] -> (d + s + 1)>(%x$i)[%n]"
// RUN:   echo "%v$((i + 1)) = memref.subview %v$i[%x0] [%length] [1] : !view to !view"
// RUN: done >> long.mlir
// RUN: sed -n '/^ *.. STEPS/,$p' %s >> long.mlir
// RUN: warpbound compile long.mlir --chip sm_90 --emit mlir | FileCheck %s --check-prefix=CODE --implicit-check-not=insertvalue
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run long.mlir --chip $chip --check --strict --args =0,0x4000000000000001,1 | FileCheck %s
// RUN: done

// CODE: llvm.func
// CODE-COUNT-2: llvm.mul
// CODE-NOT: llvm.mul
// Thread 1 stores 1 + 40 * (2^62 + 2), which wraps to 81, at element 40.
// CHECK: argument 0: 41xi64 [80, 0, {{.*}} max 81
!view = memref<?xindex, strided<[1], offset: ?>>
func.func @f(%m: memref<41xindex>, %n: index, %length: index) {
  %c0 = arith.constant 0 : index
  scf.forall (%x0) in (2) {
    %v0 = memref.cast %m : memref<41xindex> to !view
    // STEPS
    memref.store %x40, %v40[%c0] : !view
  } {mapping = [#gpu.thread<x>]}
  return
}
