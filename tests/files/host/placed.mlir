// What --wb-place-buffers writes. Its output runs as the source does, and can be placed again.
// RUN: warpbound-opt %s --wb-place-buffers | tee placed.mlir | FileCheck %s
// RUN: warpbound-opt placed.mlir --wb-place-buffers | FileCheck %s
// RUN: warpbound run %s --chip sm_90 --args _,_,3 --save source.npz
// RUN: warpbound run placed.mlir --chip sm_90 --args _,_,3 --check --expect source.npz

// CHECK-LABEL: func.func @main(
// CHECK-SAME:      %[[X:[^:]*]]: memref<64xi32>, %[[Y:[^:]*]]: memref<64xi32>
// CHECK:         %[[DEVICE_X:.*]] = call @wb.update_on_device{{.*}}(%[[X]])
// CHECK:         scf.for
// CHECK-NOT:       call
// CHECK:           %[[T:.*]] = gpu.alloc () {wb.temporary}
// CHECK:           memref.load %[[DEVICE_X]]
// CHECK:           memref.store %{{.*}}, %[[T]]
// CHECK:           memref.load %[[T]]
// CHECK:           memref.store %{{.*}}, %[[DEVICE_X]]
// CHECK:           gpu.dealloc %[[T]]
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[DEVICE_Y:.*]] = call @wb.overwrite_on_device{{.*}}(%[[Y]])
// CHECK:           memref.store %{{.*}}, %[[DEVICE_Y]]
// CHECK:         call @wb.read_on_host{{.*}}(%[[Y]], %[[I:[^)]*]])
// CHECK-NEXT:    memref.load %[[Y]][%[[I]]]
func.func @main(%x: memref<64xi32>, %y: memref<64xi32>, %turns: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %turn = %c0 to %turns step %c1 {
    %t = memref.alloc() : memref<64xi32>
    scf.forall (%i) in (64) {
      %v = memref.load %x[%i] : memref<64xi32>
      %w = arith.muli %v, %v : i32
      memref.store %w, %t[%i] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%i) in (64) {
      %j = affine.apply affine_map<(i) -> (63 - i)>(%i)
      %v = memref.load %t[%j] : memref<64xi32>
      memref.store %v, %x[%i] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
  }
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xi32>
    memref.store %v, %y[%i] : memref<64xi32>
  } {mapping = [#gpu.thread<x>]}
  %last = memref.load %y[%c1] : memref<64xi32>
  return %last : i32
}
