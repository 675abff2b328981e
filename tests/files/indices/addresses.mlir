// RUN: warpbound compile %s --chip gfx942 --emit mlir | FileCheck %s
// RUN: warpbound explain %s --chip gfx942 | grep -c "memref.store: .*32" | grep -cx 1

// A small buffer proves an offset small, and a huge one keeps 64 bits.
// CHECK: %[[BYTES:.*]] = llvm.zext %{{.*}} : i32 to i64
// CHECK: llvm.getelementptr inbounds|nuw %{{.*}}[%[[BYTES]]] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
// CHECK: llvm.add {{.*}} : i64
func.func @f(%small: memref<100xi32>, %huge: memref<6400000000xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%b) in (100000000) {
    scf.forall (%t) in (64) {
      %i = affine.apply affine_map<(d0, d1) -> (d0 * 64 + d1)>(%b, %t)
      memref.store %one, %small[%n] : memref<100xi32>
      memref.store %one, %huge[%i] : memref<6400000000xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
