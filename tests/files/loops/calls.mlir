// Loops are offloaded under host loops, branches and calls, and with the calls that they make.
// RUN: warpbound run %s --chip sm_90 --check --args _,3 2> said | FileCheck %s
// RUN: test ! -s said
// RUN: warpbound run %s --chip gfx942 --check --args _,0
// RUN: warpbound explain %s --chip sm_90 > explained
// RUN: test $(grep -c '^kernel ' explained) = 3
// RUN: not warpbound run %s --chip sm_90 --args =-1,1 2> said
// RUN: grep -c 'all bits are set' said

// CHECK: launch rows_kernel: grid 40x1x1
// CHECK: launch entry_kernel: grid 16x1x1
// CHECK: check passed

!row = memref<100xi32, strided<[1], offset: ?>>

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

// Only its accesses, once it is inlined, show that the loop which calls it is parallel.
func.func private @reverse(%row: !row) {
  %copy = memref.alloca() : memref<100xi32>
  memref.copy %row, %copy : !row to memref<100xi32>
  affine.for %j = 0 to 100 {
    %x = affine.load %copy[99 - %j] : memref<100xi32>
    %y = func.call @twice(%x) : (i32) -> i32
    affine.store %y, %row[%j] : !row
  }
  return
}

func.func @rows(%m: memref<40x100xi32>) {
  affine.for %i = 0 to 40 {
    %row = memref.subview %m[%i, 0] [1, 100] [1, 1] : memref<40x100xi32> to !row
    %first = affine.load %m[%i, 0] : memref<40x100xi32>
    %all_set = arith.constant -1 : i32
    %is_fine = arith.cmpi ne, %first, %all_set : i32
    cf.assert %is_fine, "all bits are set"
    func.call @reverse(%row) : (!row) -> ()
  }
  return
}

func.func @step(%m: memref<40x100xi32>) {
  scf.forall (%i, %j) in (40, 100) {
    %x = memref.load %m[%i, %j] : memref<40x100xi32>
    %y = func.call @twice(%x) : (i32) -> i32
    memref.store %y, %m[%i, %j] : memref<40x100xi32>
  }
  return
}

func.func @entry(%m: memref<40x100xi32>, %steps: index) {
  %c0 = arith.constant 0 : index
  %has_steps = arith.cmpi ne, %steps, %c0 : index
  scf.if %has_steps {
    func.call @rows(%m) : (memref<40x100xi32>) -> ()
  }
  cf.br ^later
^later:
  affine.for %t = 0 to %steps {
    func.call @step(%m) : (memref<40x100xi32>) -> ()
  }
  return
}
