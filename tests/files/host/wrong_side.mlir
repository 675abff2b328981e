// Memory that the user manages is left to the user, and a touch from the wrong side is a fault at its place.
// RUN: faults() { not warpbound run %s --chip sm_90 --entry $1 2>&1 | FileCheck %s --check-prefix=$2; }
// RUN: faults host_reads HOST
// RUN: faults kernel_follows_pointer KERNEL
// RUN: faults copies_too_much COPY
// RUN: faults frees_twice TWICE
// RUN: faults too_large LARGE
// RUN: for size in -3 4294967296; do not warpbound run %s --chip sm_90 --entry square --args $size 2>&1 | FileCheck %s --check-prefix=SIZES; done
// RUN: warpbound run %s --chip gfx942 --entry copies_late --args =3 | FileCheck %s --check-prefix=LATE

func.func @host_reads() -> i32 {
  %m = gpu.alloc () : memref<i32>
  // HOST: :[[@LINE+1]]:8: error: read by the host of an allocated buffer, which is in device memory
  %x = memref.load %m[] : memref<i32>
  return %x : i32
}

func.func @kernel_follows_pointer(%m: memref<i32>) {
  %cell = memref.alloc() : memref<memref<i32>>
  memref.store %m, %cell[] : memref<memref<i32>>
  scf.forall (%i) in (1) {
    %zero = arith.constant 0 : i32
    %inner = memref.load %cell[] : memref<memref<i32>>
    // KERNEL: :[[@LINE+1]]:5: error: write by a kernel of argument 0, which is in host memory
    memref.store %zero, %inner[] : memref<i32>
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @copies_too_much(%host: memref<8xi32>) {
  %c4 = arith.constant 4 : index
  %device = gpu.alloc (%c4) : memref<?xi32>
  // COPY: :[[@LINE+1]]:3: error: out-of-bounds copy of 32 bytes at byte 0 of an allocated buffer, which has 16
  gpu.memcpy %device, %host : memref<?xi32>, memref<8xi32>
  return
}

func.func @frees_twice() {
  %m = gpu.alloc () : memref<i32>
  gpu.dealloc %m : memref<i32>
  // TWICE: :[[@LINE+1]]:3: error: this frees what is not a live allocation
  gpu.dealloc %m : memref<i32>
  return
}

func.func @too_large() {
  // LARGE: :[[@LINE+1]]:8: error: no memory for 4398046511104 more bytes
  %m = gpu.alloc () : memref<1099511627776xi32>
  return
}

func.func @square(%n: index) {
  // SIZES: :[[@LINE+1]]:8: error: the sizes of this buffer are negative, or too large for any memory
  %m = memref.alloc(%n, %n) : memref<?x?xi32>
  return
}

// LATE: result 0: i32 3
// LATE: result 1: i32 9
func.func @copies_late(%host: memref<i32>) -> (i32, i32) {
  %device = gpu.alloc () : memref<i32>
  gpu.memcpy %device, %host : memref<i32>, memref<i32>
  scf.forall (%i) in (1) {
    %x = memref.load %device[] : memref<i32>
    %square = arith.muli %x, %x : i32
    memref.store %square, %device[] : memref<i32>
  } {mapping = [#gpu.thread<x>]}
  %before = memref.load %host[] : memref<i32>
  gpu.memcpy %host, %device : memref<i32>, memref<i32>
  %after = memref.load %host[] : memref<i32>
  return %before, %after : i32, i32
}
