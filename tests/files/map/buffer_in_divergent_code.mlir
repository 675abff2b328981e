// RUN: warpbound run %s --chip gfx1100 | FileCheck %s

// CHECK: argument 1: {{.*}} min 0, max 3, mean 1.5
func.func @f(%a: memref<16xi32>, %out: memref<4x64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  scf.forall (%b) in (1) {
    scf.for %k = %c0 to %c4 step %c1 {
      %tid = gpu.thread_id x
      %p = arith.cmpi ult, %tid, %c16 : index
      scf.if %p {
        %buf = memref.alloc() : memref<16xi32, #gpu.address_space<workgroup>>
        %ki = arith.index_cast %k : index to i32
        memref.store %ki, %buf[%tid] : memref<16xi32, #gpu.address_space<workgroup>>
        %r = memref.load %buf[%tid] : memref<16xi32, #gpu.address_space<workgroup>>
        memref.store %r, %a[%tid] : memref<16xi32>
      }
      scf.forall (%t) in (64) {
        %v = memref.load %a[%c0] : memref<16xi32>
        memref.store %v, %out[%k, %t] : memref<4x64xi32>
      } {mapping = [#gpu.thread<x>]}
    }
  } {mapping = [#gpu.block<x>]}
  return
}
