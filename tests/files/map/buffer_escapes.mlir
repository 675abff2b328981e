// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower=chip=sm_90 -o /dev/null

// A callee of a callee stores a view of it.
func.func private @put(%cell: memref<?xi32>, %slots: memref<8xmemref<?xi32>>, %i: index) {
  // expected-note @+1 {{it leaves here}}
  memref.store %cell, %slots[%i] : memref<8xmemref<?xi32>>
  return
}
func.func private @pass(%cell: memref<1xi32>, %slots: memref<8xmemref<?xi32>>, %i: index) {
  %view = memref.cast %cell : memref<1xi32> to memref<?xi32>
  func.call @put(%view, %slots, %i) : (memref<?xi32>, memref<8xmemref<?xi32>>, index) -> ()
  return
}
func.func @f(%slots: memref<8xmemref<?xi32>>) {
  scf.forall (%t) in (8) {
    // expected-error @+1 {{outlives the iteration}}
    %cell = memref.alloc() : memref<1xi32>
    func.call @pass(%cell, %slots, %t) : (memref<1xi32>, memref<8xmemref<?xi32>>, index) -> ()
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @f(%slots: memref<2xmemref<i32>>) {
  scf.forall (%t) in (1) {
    affine.for %i = 0 to 2 {
      // expected-error @+1 {{outlives the iteration}}
      %cell = memref.alloc() : memref<i32>
      // expected-note @+1 {{it leaves here}}
      affine.store %cell, %slots[%i] : memref<2xmemref<i32>>
    }
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// Its address is stored, and made a pointer again.
func.func @f(%addresses: memref<2xi64>, %out: memref<i32>) {
  scf.forall (%t) in (1) {
    affine.for %i = 0 to 2 {
      // expected-error @+1 {{outlives the iteration}}
      %cell = memref.alloc() : memref<i32>
      %address = memref.extract_aligned_pointer_as_index %cell : memref<i32> -> index
      %word = arith.index_cast %address : index to i64
      // expected-note @+1 {{it leaves here}}
      memref.store %word, %addresses[%i] : memref<2xi64>
    }
    %word = memref.load %addresses[%t] : memref<2xi64>
    %pointer = llvm.inttoptr %word : i64 to !llvm.ptr
    %v = llvm.load %pointer : !llvm.ptr -> i32
    memref.store %v, %out[] : memref<i32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// It leaves an `scf.if`, and then goes round a loop of branches.
func.func private @turns(%first: memref<i32>, %flags: memref<i1>) {
  cf.br ^turn(%first : memref<i32>)
^turn(%old: memref<i32>):
  %flag = memref.load %flags[] : memref<i1>
  %new = scf.if %flag -> memref<i32> {
    // expected-error @+1 {{outlives the iteration}}
    %made = memref.alloca() : memref<i32>
    scf.yield %made : memref<i32>
  } else {
    scf.yield %first : memref<i32>
  }
  memref.copy %old, %new : memref<i32> to memref<i32>
  // expected-note @+1 {{it leaves here}}
  cf.cond_br %flag, ^turn(%new : memref<i32>), ^done
^done:
  return
}
func.func @f(%first: memref<i32>, %flags: memref<i1>) {
  scf.forall (%t) in (1) {
    func.call @turns(%first, %flags) : (memref<i32>, memref<i1>) -> ()
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func private @descend(%deeper: i1) {
  // expected-error @+1 {{the function calls itself}}
  %s = memref.alloc() : memref<i1, #gpu.address_space<workgroup>>
  memref.store %deeper, %s[] : memref<i1, #gpu.address_space<workgroup>>
  gpu.barrier
  scf.if %deeper {
    %false = arith.constant false
    func.call @descend(%false) : (i1) -> ()
  }
  return
}
func.func @f(%deeper: i1) {
  scf.forall (%b) in (1) {
    func.call @descend(%deeper) : (i1) -> ()
  } {mapping = [#gpu.block<x>]}
  return
}
