// The linalg ops in an unmapped forall are spread over the threads of the block that has the iteration.
// RUN: for entry in ragged_tiles centred_rows; do
// RUN:   warpbound run %s --chip sm_90 --check --entry $entry 2> said | FileCheck %s --check-prefix=$entry
// RUN:   test ! -s said
// RUN:   warpbound run %s --chip gfx942 --check --entry $entry
// RUN: done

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
