// Affine loops are spread where their accesses allow, also after being lifted or split.
// RUN: warpbound explain %s --chip sm_90 2> said | FileCheck %s
// RUN: test ! -s said
// RUN: for entry in sum_outermost both_ways tiled triangular odd_from_even wavefront hoisted_load vectors; do
// RUN:   warpbound run %s --chip gfx942 --check --entry $entry
// RUN: done
// RUN: for sizes in 0,0,0 7,1,7 1400,20,70; do warpbound run %s --chip sm_90 --check --entry flat --args $sizes; done

// CHECK: loops of the source
// CHECK-DAG: line [[@LINE+5]]: affine.for: in sequence within a kernel: an iteration may
// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over all threads{{$}}
// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over all threads{{$}}
func.func @sum_outermost(%a: memref<20x9xi32> {llvm.noalias}, %b: memref<9x40xi32> {llvm.noalias}, %c: memref<20x40xi32>) {
  // The parallel loops are lifted over this one.
  affine.for %k = 0 to 9 {
    affine.for %i = 0 to 20 {
      affine.for %j = 0 to 40 {
        %x = affine.load %a[%i, %k] : memref<20x9xi32>
        %y = affine.load %b[%k, %j] : memref<9x40xi32>
        %old = affine.load %c[%i, %j] : memref<20x40xi32>
        %product = arith.muli %x, %y : i32
        %new = arith.subi %product, %old : i32
        affine.store %new, %c[%i, %j] : memref<20x40xi32>
      }
    }
  }
  return
}

// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over {{.*}} threads, and partly in sequence within a kernel: {{.*}} if a test finds that its buffers overlap
// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over {{.*}} threads, and partly in sequence within a kernel
func.func @both_ways(%m: memref<90x110xi32>, %rows: memref<90xi32>, %columns: memref<110xi32>) {
  affine.for %i = 0 to 90 {
    affine.for %j = 0 to 110 {
      %x = affine.load %m[%i, %j] : memref<90x110xi32>
      %row = affine.load %rows[%i] : memref<90xi32>
      %new_row = arith.subi %x, %row : i32
      affine.store %new_row, %rows[%i] : memref<90xi32>
      %y = affine.load %m[%i, %j] : memref<90x110xi32>
      %column = affine.load %columns[%j] : memref<110xi32>
      %new_column = arith.subi %y, %column : i32
      affine.store %new_column, %columns[%j] : memref<110xi32>
    }
  }
  return
}

// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over blocks
// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over a block's threads
// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over blocks
// CHECK-DAG: line [[@LINE+5]]: affine.for: spread over a block's threads
func.func @tiled(%m: memref<100x70xi32>) {
  affine.for %ti = 0 to 100 step 16 {
    affine.for %i = affine_map<(t) -> (t)>(%ti) to min affine_map<(t) -> (t + 16, 100)>(%ti) {
      affine.for %tj = 0 to 70 step 32 {
        affine.for %j = affine_map<(t) -> (t)>(%tj) to min affine_map<(t) -> (t + 32, 70)>(%tj) {
          %old = affine.load %m[%i, %j] : memref<100x70xi32>
          %new = arith.addi %old, %old : i32
          affine.store %new, %m[%i, %j] : memref<100x70xi32>
        }
      }
    }
  }
  return
}

// Only the bound of the inner loop shows that what is read is never written.
// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over blocks
// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over a block's threads
func.func @triangular(%m: memref<60x60xi32>) {
  affine.for %i = 0 to 60 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %x = affine.load %m[%j, %i] : memref<60x60xi32>
      affine.store %x, %m[%i, %j] : memref<60x60xi32>
    }
  }
  return
}

// CHECK-DAG: line [[@LINE+2]]: affine.for: spread over all threads
func.func @odd_from_even(%m: memref<601xi32>) {
  affine.for %i = 1 to 600 {
    affine.if affine_set<(i) : (i mod 2 - 1 == 0)>(%i) {
      %left = affine.load %m[%i - 1] : memref<601xi32>
      %right = affine.load %m[%i + 1] : memref<601xi32>
      %gap = arith.subi %right, %left : i32
      affine.store %gap, %m[%i] : memref<601xi32>
    }
  }
  return
}

// A narrow loop within a long sequence gets one launch.
// CHECK-DAG: line [[@LINE+3]]: affine.for: in sequence within a kernel: an iteration may read what an earlier one wrote (the earlier access is at line [[@LINE+8]], the later access is at line [[@LINE+5]])
// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over a block's threads
func.func @wavefront(%m: memref<50x66xi32>) {
  affine.for %i = 1 to 50 {
    affine.for %j = 1 to 65 {
      %left = affine.load %m[%i - 1, %j - 1] : memref<50x66xi32>
      %right = affine.load %m[%i - 1, %j + 1] : memref<50x66xi32>
      %new = arith.subi %left, %right : i32
      affine.store %new, %m[%i, %j] : memref<50x66xi32>
    }
  }
  return
}

// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over blocks
// CHECK-DAG: line [[@LINE+4]]: affine.for: spread over a block's threads
func.func @hoisted_load(%m: memref<30x200xi32>) {
  affine.for %i = 0 to 30 {
    %first = affine.load %m[%i, 0] : memref<30x200xi32>
    affine.for %j = 0 to 200 {
      %old = affine.load %m[%i, %j] : memref<30x200xi32>
      %new = arith.subi %old, %first : i32
      affine.store %new, %m[%i, %j] : memref<30x200xi32>
    }
  }
  return
}

// CHECK-DAG: line [[@LINE+2]]: affine.for: spread over all threads
func.func @vectors(%m: memref<400xi32>) {
  affine.for %i = 0 to 400 step 4 {
    %old = affine.vector_load %m[%i] : memref<400xi32>, vector<4xi32>
    %new = arith.addi %old, %old : vector<4xi32>
    affine.vector_store %new, %m[%i] : memref<400xi32>, vector<4xi32>
  }
  return
}

// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over all threads
// CHECK-DAG: line [[@LINE+3]]: affine.for: spread over all threads
func.func @flat(%m: memref<?xi32>, %rows: index, %columns: index) {
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %old = affine.load %m[%j + %i * symbol(%columns)] : memref<?xi32>
      %new = arith.addi %old, %old : i32
      affine.store %new, %m[%j + %i * symbol(%columns)] : memref<?xi32>
    }
  }
  return
}
