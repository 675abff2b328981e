// RUN: warpbound run %s --chip sm_90 --check --entry f
// RUN: warpbound compile %s --chip sm_90 -o code
// RUN: not grep -E 'model\.|[^_]1st|own\.' code
// RUN: grep -c 'visible .global.* own_table' code

// Frontends put dots and leading digits in names, which PTX does not allow.
gpu.module @own {
  memref.global @"own.table" : memref<2xi32> = dense<[1, 2]>
}
memref.global "private" constant @"model.weight-0" : memref<2xindex> = dense<[1, 2]>
memref.global constant @model.bias : memref<2xindex> = dense<[1, 2]>
func.func private @"1st.helper"(%arg0: index) -> index attributes {no_inline} {
  %0 = arith.muli %arg0, %arg0 : index
  return %0 : index
}
func.func @f(%arg0: memref<64xindex>) {
  %c2 = arith.constant 2 : index
  %0 = memref.get_global @"model.weight-0" : memref<2xindex>
  %1 = memref.get_global @model.bias : memref<2xindex>
  scf.forall (%arg1) in (64) {
    %2 = func.call @"1st.helper"(%arg1) : (index) -> index
    %3 = arith.remui %arg1, %c2 : index
    %4 = memref.load %0[%3] : memref<2xindex>
    %5 = memref.load %1[%3] : memref<2xindex>
    %6 = arith.addi %2, %4 : index
    %7 = arith.addi %6, %5 : index
    memref.store %7, %arg0[%arg1] : memref<64xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}
