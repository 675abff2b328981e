// Only what the other side goes on to read is copied, however many turns a loop has. Each buffer has 256 bytes.
// RUN: moves() { warpbound run %s --chip sm_90 --check --traffic --entry "$1" --args "$2" | grep -x "traffic: $3"; }
// RUN: moves overwrites _,_ '256 bytes up, 256 down, 1 wait, at most 512 on the device'
// RUN: moves overwrites _,@0 '256 bytes up, 256 down, 1 wait, at most 256 on the device'
// RUN: moves only_reads _ '256 bytes up, 4 down, 1 wait, at most 512 on the device'
// RUN: moves chain _ '256 bytes up, 256 down, 1 wait, at most 768 on the device'
// RUN: moves carries _,50 '256 bytes up, 256 down, 1 wait, at most 768 on the device'
// RUN: moves weights _,50 '512 bytes up, 256 down, 1 wait, at most 512 on the device'
// RUN: moves steers _,50 '452 bytes up, 448 down, 51 waits, at most 256 on the device'
// RUN: moves part 4096 '256 bytes up, 256 down, 1 wait, at most 16384 on the device'
// RUN: moves untouched _,false '0 bytes up, 0 down, 0 waits, at most 0 on the device'

!row = memref<64xi32>

memref.global "private" constant @table : !row = dense<7>

func.func private @add(%x: !row, %y: !row, %sum: !row) {
  scf.forall (%i) in (64) {
    %a = memref.load %x[%i] : !row
    %b = memref.load %y[%i] : !row
    %c = arith.addi %a, %b : i32
    memref.store %c, %sum[%i] : !row
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func private @twice(%x: !row) -> !row {
  %y = memref.alloc() : !row
  func.call @add(%x, %x, %y) : (!row, !row, !row) -> ()
  return %y : !row
}

func.func @overwrites(%x: !row, %y: !row) {
  func.call @add(%x, %x, %y) : (!row, !row, !row) -> ()
  return
}

func.func @only_reads(%x: !row) -> i32 {
  %c5 = arith.constant 5 : index
  %y = memref.alloca() : !row
  func.call @add(%x, %x, %y) : (!row, !row, !row) -> ()
  %one = memref.load %y[%c5] : !row
  return %one : i32
}

// Each temporary is freed when the next is made.
func.func @chain(%x: !row) -> !row {
  %a = func.call @twice(%x) : (!row) -> !row
  %b = func.call @twice(%a) : (!row) -> !row
  %c = func.call @twice(%b) : (!row) -> !row
  %d = func.call @twice(%c) : (!row) -> !row
  return %d : !row
}

func.func @carries(%x: !row, %turns: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %turn = %c0 to %turns step %c1 iter_args(%old = %x) -> !row {
    %new = func.call @twice(%old) : (!row) -> !row
    scf.yield %new : !row
  }
  return %last : !row
}

func.func @weights(%x: !row, %turns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %turn = %c0 to %turns step %c1 {
    %table = memref.get_global @table : !row
    func.call @add(%x, %table, %x) : (!row, !row, !row) -> ()
  }
  return
}

// The host reads one element and writes another in each turn.
func.func @steers(%x: !row, %turns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %turn = %c0 to %turns step %c1 {
    func.call @add(%x, %x, %x) : (!row, !row, !row) -> ()
    %first = memref.load %x[%c0] : !row
    memref.store %first, %x[%c1] : !row
  }
  return
}

func.func @part(%whole: memref<?xi32>) {
  %part = memref.subview %whole[1000] [64] [1] : memref<?xi32> to memref<64xi32, strided<[1], offset: 1000>>
  scf.forall (%i) in (64) {
    %a = memref.load %part[%i] : memref<64xi32, strided<[1], offset: 1000>>
    %b = arith.muli %a, %a : i32
    memref.store %b, %part[%i] : memref<64xi32, strided<[1], offset: 1000>>
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @untouched(%x: !row, %launches: i1) {
  scf.if %launches {
    func.call @add(%x, %x, %x) : (!row, !row, !row) -> ()
  }
  return
}
