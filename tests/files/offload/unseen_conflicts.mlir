// Stock's analysis would let each of these functions write to a tensor that is still needed.
// RUN: run() { warpbound run %s --chip sm_90 --check --entry $1 --args=4=1:2:3:4${2-}; }
// RUN: { run stored; run loaded; run switched ,1; run in_a_body; run in_parallel ,=0; run viewed; run freed; } \
// RUN:   | FileCheck %s
!row = tensor<4xf32>
ml_program.global private mutable @state(dense<1.0> : !row) : !row

// CHECK: result 0: 4xf32 [2.0, 4.0, 6.0, 8.0]
func.func @stored(%x: !row) -> !row {
  ml_program.global_store @state = %x : !row
  %again = ml_program.global_load @state : !row
  %sum = arith.addf %again, %x : !row
  return %sum : !row
}

// CHECK: result 0: 4xf32 [1.0, 1.0, 1.0, 1.0]
// CHECK: result 1: 4xf32 [2.0, 3.0, 4.0, 5.0]
// CHECK: result 2: 4xf32 [1.0, 2.0, 3.0, 4.0]
func.func @loaded(%x: !row) -> (!row, !row, !row) {
  %old = ml_program.global_load @state : !row
  %new = arith.addf %old, %x : !row
  ml_program.global_store @state = %new : !row
  %stored = ml_program.global_load @state : !row
  %change = arith.subf %stored, %old : !row
  return %old, %new, %change : !row, !row, !row
}

// CHECK: argument 0: 4xf32 [1.0, 2.0, 3.0, 4.0]
// CHECK: result 0: 4xf32 [2.0, 8.0, 12.0, 16.0]
// CHECK: result 1: 4xf32 [0.0, 2.0, 3.0, 4.0]
func.func @switched(%x: !row, %case: index) -> (!row, !row) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %twice = arith.addf %x, %x : !row
  %own, %lent = scf.index_switch %case -> !row, !row
  case 1 { scf.yield %twice, %x : !row, !row }
  default { scf.yield %x, %twice : !row, !row }
  %first = tensor.insert %zero into %own[%c0] : !row
  %second = tensor.insert %zero into %lent[%c0] : !row
  %sum = arith.addf %first, %twice : !row
  return %sum, %second : !row, !row
}

// CHECK: result 0: 4xf32 [0.0, 2.0, 2.0, 2.0]
func.func @in_a_body(%x: !row) -> !row {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %twice = arith.addf %x, %x : !row
  %firsts = tensor.generate {
  ^bb0(%i: index):
    %changed = tensor.insert %zero into %twice[%i] : !row
    %first = tensor.extract %changed[%c0] : !row
    tensor.yield %first : f32
  } : !row
  return %firsts : !row
}

// CHECK: argument 1: 4xf32 [30.0, 30.0, 30.0, 30.0]
func.func @in_parallel(%x: !row, %out: memref<4xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<f32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  affine.parallel (%i) = (0) to (4) {
    %dot = linalg.dot ins(%x, %x : !row, !row) outs(%start : tensor<f32>) -> tensor<f32>
    %value = tensor.extract %dot[] : tensor<f32>
    memref.store %value, %out[%i] : memref<4xf32>
  }
  return
}

// CHECK: result 0: 4xf32 [8.0, 6.0, 9.0, 12.0]
func.func @viewed(%x: !row) -> !row {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %twice = arith.addf %x, %x : !row
  %view = bufferization.to_buffer %twice read_only : !row to memref<4xf32>
  %thrice = linalg.add ins(%twice, %x : !row, !row) outs(%twice : !row) -> !row
  %last = memref.load %view[%c3] : memref<4xf32>
  %changed = tensor.insert %last into %thrice[%c0] : !row
  return %changed : !row
}

// CHECK: result 0: 4xf32 [5.0, 10.0, 15.0, 20.0]
func.func @freed(%x: !row) -> !row {
  %twice = arith.addf %x, %x : !row
  %copy = bufferization.alloc_tensor() copy(%twice) : !row
  %thrice = linalg.add ins(%copy, %x : !row, !row) outs(%copy : !row) -> !row
  %sum = arith.addf %thrice, %twice : !row
  bufferization.dealloc_tensor %copy : !row
  return %sum : !row
}
