// RUN: warpbound run %s --chip sm_90 --check --args _,_,true

// The barrier between turns goes before the branch, not before the buffer inside it.
func.func private @use(%m: memref<4xi32, #gpu.address_space<workgroup>>, %v: i32) -> i32 {
  %c0 = arith.constant 0 : index
  memref.store %v, %m[%c0] : memref<4xi32, #gpu.address_space<workgroup>>
  %r = memref.load %m[%c0] : memref<4xi32, #gpu.address_space<workgroup>>
  return %r : i32
}
func.func @f(%a: memref<1xi32>, %out: memref<4x64xi32>, %p: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.forall (%b) in (1) {
    scf.for %k = %c0 to %c4 step %c1 {
      scf.if %p {
        %buf = memref.alloc() : memref<4xi32, #gpu.address_space<workgroup>>
        %ki = arith.index_cast %k : index to i32
        %r = func.call @use(%buf, %ki) : (memref<4xi32, #gpu.address_space<workgroup>>, i32) -> i32
        memref.store %r, %a[%c0] : memref<1xi32>
      }
      scf.forall (%t) in (64) {
        %v = memref.load %a[%c0] : memref<1xi32>
        memref.store %v, %out[%k, %t] : memref<4x64xi32>
      } {mapping = [#gpu.thread<x>]}
    }
  } {mapping = [#gpu.block<x>]}
  return
}
