// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower=chip=sm_90 -o /dev/null

// expected-error @+1 {{cannot have an initial value}}
memref.global "private" constant @table : memref<2xi32, 3> = dense<[5, 6]>
func.func private @look_up(%i: index) -> i32 {
  %table = memref.get_global @table : memref<2xi32, 3>
  %v = memref.load %table[%i] : memref<2xi32, 3>
  return %v : i32
}
func.func @f(%out: memref<2xi32>) {
  scf.forall (%t) in (2) {
    %v = func.call @look_up(%t) : (index) -> i32
    memref.store %v, %out[%t] : memref<2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

gpu.module @kernels {
  // expected-error @+1 {{cannot have an initial value}}
  llvm.mlir.global internal @count(0 : i32) {addr_space = 3 : i32} : i32
  gpu.func @k(%out: memref<i32>) kernel {
    %count = llvm.mlir.addressof @count : !llvm.ptr<3>
    %v = llvm.load %count : !llvm.ptr<3> -> i32
    memref.store %v, %out[] : memref<i32>
    gpu.return
  }
}

// -----

// From the host to a launch.
memref.global "private" @s : memref<2xi32, 3> = uninitialized
func.func @f(%out: memref<2xi32>, %x: i32) {
  %s = memref.get_global @s : memref<2xi32, 3>
  // expected-note @+1 {{it is written here}}
  linalg.fill ins(%x : i32) outs(%s : memref<2xi32, 3>)
  scf.forall (%t) in (2) {
    // expected-error @+1 {{what was left in @s earlier}}
    %v = memref.load %s[%t] : memref<2xi32, 3>
    memref.store %v, %out[%t] : memref<2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// From a launch to the host.
memref.global "private" @s : memref<2xi32, 3> = uninitialized
func.func @f(%i: index, %x: i32) -> i32 {
  %s = memref.get_global @s : memref<2xi32, 3>
  scf.forall (%t) in (2) {
    // expected-note @+1 {{it is written here}}
    memref.store %x, %s[%t] : memref<2xi32, 3>
  } {mapping = [#gpu.thread<x>]}
  // expected-error @+1 {{what was left in @s earlier}}
  %v = memref.load %s[%i] : memref<2xi32, 3>
  return %v : i32
}

// -----

// From one launch of a loop to its next.
memref.global "private" @s : memref<2xindex, 3> = uninitialized
func.func @f(%out: memref<index>) {
  affine.for %turn = 0 to 2 {
    scf.forall (%t) in (1) {
      %s = memref.get_global @s : memref<2xindex, 3>
      // expected-note @+1 {{it is written here}}
      memref.store %turn, %s[%turn] : memref<2xindex, 3>
      // expected-error @+1 {{what was left in @s earlier}}
      %v = memref.load %s[%t] : memref<2xindex, 3>
      memref.store %v, %out[] : memref<index>
    } {mapping = [#gpu.thread<x>]}
  }
  return
}
