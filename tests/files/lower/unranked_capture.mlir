// A mapped loop may cast an unranked memref of the host, and read its rank and sizes.
// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --args =0 | FileCheck %s; done

// CHECK: argument 0: 3xi64 [31, 32, 33]
func.func private @fill(%any: memref<*xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  scf.forall (%t) in (3) {
    %rank = memref.rank %any : memref<*xindex>
    %is_row = arith.cmpi eq, %rank, %c1 : index
    scf.if %is_row {
      %row = memref.cast %any : memref<*xindex> to memref<?xindex>
      %size = memref.dim %any, %c0 : memref<*xindex>
      %tens = arith.muli %size, %c10 : index
      %ones = arith.addi %t, %rank : index
      %x = arith.addi %tens, %ones : index
      memref.store %x, %row[%t] : memref<?xindex>
    } else {
      %matrix = memref.cast %any : memref<*xindex> to memref<?x?xindex>
      %columns = memref.dim %any, %c1 : memref<*xindex>
      memref.store %columns, %matrix[%t, %t] : memref<?x?xindex>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @main(%m: memref<3xindex>) {
  %any = memref.cast %m : memref<3xindex> to memref<*xindex>
  func.call @fill(%any) : (memref<*xindex>) -> ()
  return
}
