// On AMD a shared pointer has 32 bits. The optimizer takes this remainder apart, into two steps that leave the
// buffer and come back by wrapping around. That is no fault, and nothing is said of it.
// RUN: warpbound run %s --chip gfx1100 --check --args =2000000000,=0 2> said | FileCheck %s
// RUN: not test -s said
// RUN: warpbound run %s --chip sm_90 --check --args =2000000000,=0 2> said | FileCheck %s
// RUN: not test -s said
// CHECK: argument 1: 4xi64 [40, 41, 42, -1]
!tile = memref<282xi64, #gpu.address_space<workgroup>>
!part = memref<3xi64, strided<[1], offset: ?>, #gpu.address_space<workgroup>>
func.func @f(%in: memref<1xi32>, %out: memref<4xi64>) {
  scf.forall (%b) in (1) {
    %tile = memref.alloc() : !tile
    scf.forall (%t) in (282) {
      %own = arith.index_cast %t : index to i64
      memref.store %own, %tile[%t] : !tile
    } {mapping = [#gpu.thread<x>]}
    %narrow = memref.load %in[%b] : memref<1xi32>
    %any = arith.index_cast %narrow : i32 to index
    %place = affine.apply affine_map<(d0) -> (d0 mod 280)>(%any)
    %part = memref.subview %tile[%place] [3] [1] : !tile to !part
    %padding = arith.constant -1 : i64
    %found = vector.transfer_read %part[%b], %padding : !part, vector<4xi64>
    vector.store %found, %out[%b] : memref<4xi64>, vector<4xi64>
  } {mapping = [#gpu.block<x>]}
  return
}
