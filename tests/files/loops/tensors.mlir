// The linalg ops in an unmapped forall are spread over the threads of the block that has the iteration.
// RUN: for entry in ragged_tiles centred_rows outer_scratch; do
// RUN:   warpbound run %s --chip sm_90 --check --entry $entry 2> said | FileCheck %s --check-prefix=$entry
// RUN:   test ! -s said
// RUN:   warpbound run %s --chip gfx942 --check --entry $entry
// RUN: done
// RUN: warpbound run %s --chip sm_90 --check --entry any_width --args 9x50 2> said | FileCheck %s --check-prefix=any_width
// RUN: test ! -s said

// ragged_tiles: launch {{.*}} grid 7x5x1
// ragged_tiles-NOT: launch
func.func @ragged_tiles(%a: tensor<70x9xi32>, %b: tensor<9x100xi32>, %c: tensor<70x100xi32>) -> tensor<70x100xi32> {
  %result = scf.forall (%i, %j) = (0, 0) to (70, 100) step (16, 16) shared_outs(%out = %c) -> tensor<70x100xi32> {
    %rows = affine.min affine_map<(i) -> (16, 70 - i)>(%i)
    %columns = affine.min affine_map<(j) -> (16, 100 - j)>(%j)
    %left = tensor.extract_slice %a[%i, 0] [%rows, 9] [1, 1] : tensor<70x9xi32> to tensor<?x9xi32>
    %right = tensor.extract_slice %b[0, %j] [9, %columns] [1, 1] : tensor<9x100xi32> to tensor<9x?xi32>
    %old = tensor.extract_slice %out[%i, %j] [%rows, %columns] [1, 1] : tensor<70x100xi32> to tensor<?x?xi32>
    %empty = tensor.empty(%rows, %columns) : tensor<?x?xi32>
    %zero = arith.constant 0 : i32
    %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<?x?xi32>) -> tensor<?x?xi32>
    %product = linalg.matmul ins(%left, %right : tensor<?x9xi32>, tensor<9x?xi32>) outs(%zeros : tensor<?x?xi32>) -> tensor<?x?xi32>
    %new = linalg.sub ins(%product, %old : tensor<?x?xi32>, tensor<?x?xi32>) outs(%old : tensor<?x?xi32>) -> tensor<?x?xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i, %j] [%rows, %columns] [1, 1] : tensor<?x?xi32> into tensor<70x100xi32>
    }
  }
  return %result : tensor<70x100xi32>
}

// centred_rows: launch {{.*}} grid 40x1x1
// centred_rows-NOT: launch
func.func @centred_rows(%in: tensor<40x300xi32>) -> tensor<40x300xi32> {
  %all = tensor.empty() : tensor<40x300xi32>
  %result = scf.forall (%i) in (40) shared_outs(%out = %all) -> tensor<40x300xi32> {
    %row = tensor.extract_slice %in[%i, 0] [1, 300] [1, 1] : tensor<40x300xi32> to tensor<300xi32>
    %zero = arith.constant 0 : i32
    %start = tensor.from_elements %zero : tensor<i32>
    %sum = linalg.reduce { arith.addi } ins(%row : tensor<300xi32>) outs(%start : tensor<i32>) dimensions = [0]
    %empty = tensor.empty() : tensor<300xi32>
    %sums = linalg.broadcast ins(%sum : tensor<i32>) outs(%empty : tensor<300xi32>) dimensions = [0]
    %centred = linalg.sub ins(%row, %sums : tensor<300xi32>, tensor<300xi32>) outs(%empty : tensor<300xi32>) -> tensor<300xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %centred into %out[%i, 0] [1, 300] [1, 1] : tensor<300xi32> into tensor<40x300xi32>
    }
  }
  return %result : tensor<40x300xi32>
}

// Each iteration has its own copy of a tensor from outside that it writes to.
// outer_scratch: launch
// outer_scratch-NOT: launch
func.func @outer_scratch(%m: memref<300xi32>) {
  %empty = tensor.empty() : tensor<8xi32>
  %half = tensor.extract_slice %empty[4] [4] [1] : tensor<8xi32> to tensor<4xi32>
  %seven = arith.constant 7 : i32
  %given = tensor.from_elements %seven, %seven, %seven : tensor<3xi32>
  %c2 = arith.constant 2 : index
  affine.parallel (%i) = (0) to (300) {
    %x = affine.load %m[%i] : memref<300xi32>
    %filled = linalg.fill ins(%x : i32) outs(%half : tensor<4xi32>) -> tensor<4xi32>
    %also_filled = linalg.fill ins(%x : i32) outs(%given : tensor<3xi32>) -> tensor<3xi32>
    %y = tensor.extract %filled[%c2] : tensor<4xi32>
    %z = tensor.extract %also_filled[%c2] : tensor<3xi32>
    %sum = arith.addi %y, %z : i32
    affine.store %sum, %m[%i] : memref<300xi32>
  }
  return
}

// A row of any length needs no buffer of its own.
// any_width: launch {{.*}} grid 2x1x1
func.func @any_width(%in: tensor<?x?xi32>) -> tensor<9x50xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %in, %c0 : tensor<?x?xi32>
  %width = tensor.dim %in, %c1 : tensor<?x?xi32>
  %all = tensor.empty(%rows, %width) : tensor<?x?xi32>
  %result = scf.forall (%i) in (%rows) shared_outs(%out = %all) -> tensor<?x?xi32> {
    %row = tensor.extract_slice %in[%i, 0] [1, %width] [1, 1] : tensor<?x?xi32> to tensor<?xi32>
    %empty = tensor.empty(%width) : tensor<?xi32>
    %twice = linalg.add ins(%row, %row : tensor<?xi32>, tensor<?xi32>) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %twice into %out[%i, 0] [1, %width] [1, 1] : tensor<?xi32> into tensor<?x?xi32>
    }
  }
  %shaped = tensor.cast %result : tensor<?x?xi32> to tensor<9x50xi32>
  return %shaped : tensor<9x50xi32>
}
