// RUN: warpbound compile %s --chip sm_90 | FileCheck %s

// The address is that of the type as written, so a generic one.
// CHECK: {{cvta.shared|ld.shared}}
func.func @f(%out: memref<64xi32>) {
  scf.forall (%b) in (1) {
    %buf = memref.alloca() : memref<64xi32>
    scf.forall (%t) in (64) {
      %v = arith.index_cast %t : index to i32
      memref.store %v, %buf[%t] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (64) {
      %i = memref.extract_aligned_pointer_as_index %buf : memref<64xi32> -> index
      %j = arith.index_cast %i : index to i64
      %p = llvm.inttoptr %j : i64 to !llvm.ptr
      %v = llvm.load %p : !llvm.ptr -> i32
      memref.store %v, %out[%t] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
