// A loop that reduces is shared by many blocks, whose results a second launch joins in order.
// RUN: run() { warpbound run %s --check "$@" > out 2> said; test ! -s said; }
// RUN: for size in 0 1 2049 9000; do
// RUN:   run --chip sm_90 --entry in_order --args $size
// RUN:   run --chip gfx942 --entry first_greatest --args $size
// RUN: done
// RUN: grep -c '^launch .*grid 5x1x1, block 256x1x1' out
// RUN: run --chip gfx1100 --entry affine_kinds --args 0x3
// RUN: run --chip gfx1100 --entry affine_kinds --args 70x90
// RUN: run --chip gfx942 --entry greatest_row_sum --args _,7
// RUN: test $(grep -c '^launch ' out) = 2
// RUN: run --chip sm_90 --entry accumulates --args _,7
// RUN: test $(grep -c '^launch ' out) = 1
// RUN: warpbound-opt %s --wb-offload | not grep atomic

// Composes the maps `x -> a * x + b`, which is associative and not commutative.
func.func @in_order(%m: memref<?xi32>) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %size = memref.dim %m, %c0 : memref<?xi32>
  %start = arith.constant dense<[3, 4]> : vector<2xi32>
  %all = scf.parallel (%i) = (%c0) to (%size) step (%c1) init (%start) -> vector<2xi32> {
    %b = memref.load %m[%i] : memref<?xi32>
    %a = arith.ori %b, %one : i32
    %map = vector.from_elements %a, %b : vector<2xi32>
    scf.reduce(%map : vector<2xi32>) {
    ^bb0(%first: vector<2xi32>, %then: vector<2xi32>):
      %factor = vector.shuffle %then, %then [0, 0] : vector<2xi32>, vector<2xi32>
      %zero = arith.constant dense<0> : vector<2xi32>
      %shift = vector.shuffle %zero, %then [0, 3] : vector<2xi32>, vector<2xi32>
      %scaled = arith.muli %first, %factor : vector<2xi32>
      %both = arith.addi %scaled, %shift : vector<2xi32>
      scf.reduce.return %both : vector<2xi32>
    }
  }
  %a = vector.extract %all[0] : i32 from vector<2xi32>
  %b = vector.extract %all[1] : i32 from vector<2xi32>
  return %a, %b : i32, i32
}

!pair = !llvm.struct<(i8, i64)>

// Each iteration also writes, and must do so once.
func.func @first_greatest(%m: memref<?xi8>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %least = arith.constant -128 : i8
  %none = arith.constant -1 : i64
  %size = memref.dim %m, %c0 : memref<?xi8>
  %blank = llvm.mlir.poison : !pair
  %half = llvm.insertvalue %least, %blank[0] : !pair
  %start = llvm.insertvalue %none, %half[1] : !pair
  %best = scf.parallel (%i) = (%c0) to (%size) step (%c1) init (%start) -> !pair {
    %x = memref.load %m[%i] : memref<?xi8>
    %twice = arith.addi %x, %x : i8
    memref.store %twice, %m[%i] : memref<?xi8>
    %position = arith.index_cast %i : index to i64
    %with_value = llvm.insertvalue %x, %blank[0] : !pair
    %pair = llvm.insertvalue %position, %with_value[1] : !pair
    scf.reduce(%pair : !pair) {
    ^bb0(%a: !pair, %b: !pair):
      %of_a = llvm.extractvalue %a[0] : !pair
      %of_b = llvm.extractvalue %b[0] : !pair
      %later_wins = arith.cmpi sgt, %of_b, %of_a : i8
      %winner = llvm.select %later_wins, %b, %a : i1, !pair
      scf.reduce.return %winner : !pair
    }
  }
  %position = llvm.extractvalue %best[1] : !pair
  return %position : i64
}

func.func @affine_kinds(%m: memref<?x?xi8>) -> (f32, f32, i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<?x?xi8>
  %columns = memref.dim %m, %c1 : memref<?x?xi8>
  %r:3 = affine.parallel (%i, %j) = (0, 1) to (symbol(%rows), min(symbol(%columns), 80)) step (1, 2)
      reduce ("addf", "minimumf", "ori") -> (f32, f32, i8) {
    %x = affine.load %m[%i, %j] : memref<?x?xi8>
    %whole = arith.sitofp %x : i8 to f32
    affine.yield %whole, %whole, %x : f32, f32, i8
  }
  return %r#0, %r#1, %r#2 : f32, f32, i8
}

// A block takes each row, and its threads share the inner sum.
func.func @greatest_row_sum(%m: memref<40x300xi32>, %start: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c300 = arith.constant 300 : index
  %greatest = scf.parallel (%i) = (%c0) to (%c40) step (%c1) init (%start) -> i32 {
    %sum = scf.parallel (%j) = (%c0) to (%c300) step (%c1) init (%start) -> i32 {
      %x = memref.load %m[%i, %j] : memref<40x300xi32>
      scf.reduce(%x : i32) {
      ^bb0(%a: i32, %b: i32):
        %r = arith.addi %a, %b : i32
        scf.reduce.return %r : i32
      }
    }
    scf.reduce(%sum : i32) {
    ^bb0(%a: i32, %b: i32):
      %r = arith.maxsi %a, %b : i32
      scf.reduce.return %r : i32
    }
  }
  return %greatest : i32
}

// A sum of integers is the same in any order.
func.func @accumulates(%m: memref<1000xi32>, %start: i32) -> i32 {
  %sum = affine.for %i = 0 to 1000 iter_args(%so_far = %start) -> i32 {
    %x = affine.load %m[%i] : memref<1000xi32>
    %next = arith.addi %so_far, %x : i32
    affine.yield %next : i32
  }
  return %sum : i32
}
