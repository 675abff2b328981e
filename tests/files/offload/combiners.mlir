// A body that is its own combiner is shared among threads if it is proved associative, and else runs in order.
// RUN: run() { warpbound run %s --chip $chip --check --strict --entry "$@" 2> warnings; }
// RUN: for chip in sm_90 gfx942; do
// RUN:   { run moments; run argmax; run compose; run decay; run saturate; run restart; run margin; } | FileCheck %s
// RUN:   FileCheck %s --check-prefix=WARNED --implicit-check-not=warning: < warnings
// RUN: done

// CHECK: launch moments{{.*}} block 256x1x1
// CHECK: result 0: f64 3000.0
// CHECK: result 1: f64 1499.5
func.func @moments() -> (tensor<f64>, tensor<f64>, tensor<f64>) {
  %x = tensor.generate {
  ^bb0(%i: index):
    %number = arith.index_cast %i : index to i32
    %element = arith.sitofp %number : i32 to f64
    tensor.yield %element : f64
  } : tensor<3000xf64>
  %ones = arith.constant dense<1.0> : tensor<3000xf64>
  %zeros = arith.constant dense<0.0> : tensor<3000xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %all:3 = linalg.reduce ins(%ones, %x, %zeros : tensor<3000xf64>, tensor<3000xf64>, tensor<3000xf64>)
      outs(%zero, %zero, %zero : tensor<f64>, tensor<f64>, tensor<f64>) dimensions = [0]
      (%n2: f64, %mean2: f64, %squares2: f64, %n1: f64, %mean1: f64, %squares1: f64) {
    %n = arith.addf %n1, %n2 : f64
    %gap = arith.subf %mean2, %mean1 : f64
    %share = arith.divf %n2, %n : f64
    %shift = arith.mulf %gap, %share : f64
    %mean = arith.addf %mean1, %shift : f64
    %spread = arith.mulf %gap, %shift : f64
    %between = arith.mulf %spread, %n1 : f64
    %within = arith.addf %squares1, %squares2 : f64
    %squares = arith.addf %within, %between : f64
    linalg.yield %n, %mean, %squares : f64, f64, f64
  }
  return %all#0, %all#1, %all#2 : tensor<f64>, tensor<f64>, tensor<f64>
}

// As JAX writes it: the positions are data, and break ties.
// CHECK: launch argmax{{.*}} block 256x1x1
func.func @argmax(%x: tensor<3x1000xf32>, %places: tensor<3x1000xi32>, %v: tensor<3xf32>, %w: tensor<3xi32>) -> tensor<3xi32> {
  %coarse = math.floor %x : tensor<3x1000xf32>
  %best:2 = linalg.reduce ins(%coarse, %places : tensor<3x1000xf32>, tensor<3x1000xi32>) outs(%v, %w : tensor<3xf32>, tensor<3xi32>)
      dimensions = [1] (%new: f32, %here: i32, %old: f32, %there: i32) {
    %is_greater = arith.cmpf ogt, %new, %old : f32
    %is_nan = arith.cmpf une, %new, %new : f32
    %wins = arith.ori %is_greater, %is_nan : i1
    %is_equal = arith.cmpf oeq, %new, %old : f32
    %is_earlier = arith.cmpi slt, %here, %there : i32
    %wins_tie = arith.andi %is_equal, %is_earlier : i1
    %moves = arith.ori %wins, %wins_tie : i1
    %most = arith.select %wins, %new, %old : f32
    %place = arith.select %moves, %here, %there : i32
    linalg.yield %most, %place : f32, i32
  }
  return %best#1 : tensor<3xi32>
}

// Composing x -> a * x + b is associative, but not commutative. The columns are not neighbours in memory.
// CHECK-COUNT-2: launch compose
func.func @compose(%a: tensor<3000x5xi32>, %b: tensor<3000x5xi32>, %start: tensor<5xi32>) -> (tensor<5xi32>, tensor<5xi32>) {
  %ones = arith.constant dense<1> : tensor<3000x5xi32>
  %odd = arith.ori %a, %ones : tensor<3000x5xi32>
  %y:2 = linalg.reduce ins(%odd, %b : tensor<3000x5xi32>, tensor<3000x5xi32>) outs(%start, %start : tensor<5xi32>, tensor<5xi32>)
      dimensions = [0] (%a2: i32, %b2: i32, %a1: i32, %b1: i32) {
    %slope = arith.muli %a1, %a2 : i32
    %scaled = arith.muli %b1, %a2 : i32
    %offset = arith.addi %scaled, %b2 : i32
    linalg.yield %slope, %offset : i32, i32
  }
  return %y#0, %y#1 : tensor<5xi32>, tensor<5xi32>
}

func.func @decay(%x: tensor<1000xf32>, %start: tensor<f32>) -> tensor<f32> {
  %half = arith.constant 0.5 : f32
  // WARNED: combiners.mlir:[[@LINE+1]]:8: warning: this linalg.reduce runs in sequence, on one thread for each result: its body is not known
  %y = linalg.reduce ins(%x : tensor<1000xf32>) outs(%start : tensor<f32>) dimensions = [0] (%term: f32, %sum: f32) {
    %faded = arith.mulf %sum, %half : f32
    %next = arith.addf %faded, %term : f32
    linalg.yield %next : f32
  }
  return %y : tensor<f32>
}

func.func @saturate(%x: tensor<1000xf32>, %start: tensor<f32>) -> tensor<f32> {
  %limit = arith.constant 50.0 : f32
  // WARNED: combiners.mlir:[[@LINE+1]]:8: warning: this linalg.reduce runs in sequence
  %y = linalg.reduce ins(%x : tensor<1000xf32>) outs(%start : tensor<f32>) dimensions = [0] (%term: f32, %sum: f32) {
    %more = arith.addf %sum, %term : f32
    %next = arith.minimumf %more, %limit : f32
    linalg.yield %next : f32
  }
  return %y : tensor<f32>
}

// Only an infinity shows that this is no plain sum.
func.func @restart(%x: tensor<1000xf32>, %start: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %infinity = arith.constant 0x7F800000 : f32
  // WARNED: combiners.mlir:[[@LINE+1]]:8: warning: this linalg.reduce runs in sequence
  %y = linalg.reduce ins(%x : tensor<1000xf32>) outs(%start : tensor<f32>) dimensions = [0] (%term: f32, %sum: f32) {
    %restarts = arith.cmpf oeq, %term, %infinity : f32
    %more = arith.addf %sum, %term : f32
    %next = arith.select %restarts, %zero, %more : f32
    linalg.yield %next : f32
  }
  return %y : tensor<f32>
}

// Only close values show that this is no plain maximum.
func.func @margin(%x: tensor<1000xf32>, %start: tensor<f32>) -> tensor<f32> {
  %margin = arith.constant 0.0625 : f32
  // WARNED: combiners.mlir:[[@LINE+1]]:8: warning: this linalg.reduce runs in sequence
  %y = linalg.reduce ins(%x : tensor<1000xf32>) outs(%start : tensor<f32>) dimensions = [0] (%term: f32, %most: f32) {
    %bar = arith.addf %most, %margin : f32
    %wins = arith.cmpf ogt, %term, %bar : f32
    %next = arith.select %wins, %term, %most : f32
    linalg.yield %next : f32
  }
  return %y : tensor<f32>
}
