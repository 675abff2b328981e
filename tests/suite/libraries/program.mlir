// What main.c calls. The mocks run no code: a kernel's name tells them what it does.
module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @increment(%x: memref<64xi32>) kernel {
    %i = gpu.thread_id x
    %one = arith.constant 1 : i32
    %v = memref.load %x[%i] : memref<64xi32>
    %w = arith.addi %v, %one : i32
    memref.store %w, %x[%i] : memref<64xi32>
    gpu.return
  }
  gpu.func @fails(%x: memref<64xi32>) kernel {
    %i = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %v = memref.load %x[%i] : memref<64xi32>
    %holds = arith.cmpi ne, %v, %zero : i32
    cf.assert %holds, "an element is zero"
    gpu.return
  }
  gpu.func @gather(%from: memref<?xi32>, %to: memref<64xi32>) kernel {
    %i = gpu.thread_id x
    %v = memref.load %from[%i] : memref<?xi32>
    memref.store %v, %to[%i] : memref<64xi32>
    gpu.return
  }
  gpu.func @mixed(%a: i8, %b: f64, %c: f16, %d: i32, %e: i16, %f: f32, %m: memref<?x3xf32, strided<[?, 1]>>) kernel {
    %i = gpu.thread_id x
    memref.store %f, %m[%i, %i] : memref<?x3xf32, strided<[?, 1]>>
    gpu.return
  }
}

func.func @increment(%x: memref<64xi32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch_func @kernels::@increment blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : memref<64xi32>)
  return
}

// Gives x + 1, and its last element.
func.func @successor(%x: memref<64xi32>) -> (memref<64xi32>, i32) {
  %c63 = arith.constant 63 : index
  %y = memref.alloc() : memref<64xi32>
  memref.copy %x, %y : memref<64xi32> to memref<64xi32>
  call @increment(%y) : (memref<64xi32>) -> ()
  %last = memref.load %y[%c63] : memref<64xi32>
  return %y, %last : memref<64xi32>, i32
}

func.func @asserts(%x: memref<64xi32>, %holds: i1) -> memref<64xi32> {
  %y, %last = call @successor(%x) : (memref<64xi32>) -> (memref<64xi32>, i32)
  cf.assert %holds, "the host is not content"
  return %y : memref<64xi32>
}

func.func @fails(%x: memref<64xi32>) {
  %c1 = arith.constant 1 : index
  gpu.launch_func @kernels::@fails blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%x : memref<64xi32>)
  return
}

func.func @hungry(%x: memref<64xi32>, %count: index) {
  %c1 = arith.constant 1 : index
  call @increment(%x) : (memref<64xi32>) -> ()
  %large = memref.alloc(%count) : memref<?xi32>
  gpu.launch_func @kernels::@gather blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%large : memref<?xi32>, %x : memref<64xi32>)
  return
}

memref.global "private" constant @weights : memref<1000xi32> = dense<7>

func.func @weighs(%x: memref<64xi32>, %threads: index) {
  %c1 = arith.constant 1 : index
  %weights = memref.get_global @weights : memref<1000xi32>
  %from = memref.cast %weights : memref<1000xi32> to memref<?xi32>
  gpu.launch_func @kernels::@gather blocks in (%c1, %c1, %c1) threads in (%threads, %c1, %c1) args(%from : memref<?xi32>, %x : memref<64xi32>)
  return
}

func.func @mixed(%a: i8, %b: f64, %c: f16, %d: i32, %e: i16, %f: f32, %m: memref<?x3xf32, strided<[?, 1]>>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  gpu.launch_func @kernels::@mixed blocks in (%c1, %c2, %c3) threads in (%c3, %c2, %c1)
    args(%a : i8, %b : f64, %c : f16, %d : i32, %e : i16, %f : f32, %m : memref<?x3xf32, strided<[?, 1]>>)
  return
}

// The rest is host code, for the ways in which values are passed.

func.func @main(%flag: i1, %small: i8, %half: f16, %pair: complex<f32>) -> (i1, i8, bf16, f64, complex<f32>) {
  %true = arith.constant true
  %not = arith.xori %flag, %true : i1
  %twice = arith.addi %small, %small : i8
  %single = arith.extf %half : f16 to f32
  %brain = arith.truncf %single : f32 to bf16
  %double = arith.extf %half : f16 to f64
  %conjugate = complex.conj %pair : complex<f32>
  return %not, %twice, %brain, %double, %conjugate : i1, i8, bf16, f64, complex<f32>
}

func.func @memcpy(%x: f64) -> i1 {
  %one = arith.constant 1.0 : f64
  %power = math.exp %x : f64
  %is_above = arith.cmpf ogt, %power, %one : f64
  return %is_above : i1
}

func.func @"last */ row\0A"(%m: memref<?x?xf32>) -> memref<?xf32, strided<[1], offset: ?>> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<?x?xf32>
  %columns = memref.dim %m, %c1 : memref<?x?xf32>
  %last = arith.subi %rows, %c1 : index
  %row = memref.subview %m[%last, 0] [1, %columns] [1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  return %row : memref<?xf32, strided<[1], offset: ?>>
}

func.func @second(%m: memref<2xf32, strided<[-2], offset: 5>>) -> f32 {
  %c1 = arith.constant 1 : index
  %v = memref.load %m[%c1] : memref<2xf32, strided<[-2], offset: 5>>
  return %v : f32
}

func.func @rank(%m: memref<*xf32>) -> index {
  %rank = memref.rank %m : memref<*xf32>
  return %rank : index
}

func.func private @callback(i32) -> i32

func.func @greets(%x: i32) {
  %y = call @callback(%x) : (i32) -> i32
  vector.print %y : i32
  return
}

}
