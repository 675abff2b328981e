// Ops on memrefs fuse too. Where their arguments turn out to overlap, the host runs them as they are written.
// RUN: run() { warpbound run %s --chip gfx942 --check --strict --entry "$@" 2> /dev/null | grep '^launch\|^argument'; }
// RUN: { run dense; run dense --args _,_,@0; run copy --args 5=1:2:3:4:5,4=0; run copy --args 5=1:2:3:4:5,4@0+1
// RUN:   run double --args 4=1:2:3:4,@0; run softmax --args 2x2=0:1:0:1; run running_sums --args 2x3=1:2:3:4:5:6,2=0,2x3=0
// RUN:   run blocks --args _,8,4; run blocks --args _,7,4; run blocks --args _,8,3
// RUN:   run interleaved --args 4=1:2:3:4; run mirror --args 2x2=1:2:3:4; } | FileCheck %s --implicit-check-not=launch

#same = affine_map<(i, j) -> (i, j)>

// CHECK: launch dense_kernel:
// CHECK-COUNT-2: argument 2
func.func @dense(%a: memref<20x20xi32>, %b: memref<20x20xi32>, %c: memref<20x20xi32>) {
  %zero = arith.constant 0 : i32
  %product = memref.alloc() : memref<20x20xi32>
  linalg.fill ins(%zero : i32) outs(%product : memref<20x20xi32>)
  linalg.matmul ins(%a, %b : memref<20x20xi32>, memref<20x20xi32>) outs(%product : memref<20x20xi32>)
  linalg.transpose ins(%product : memref<20x20xi32>) outs(%c : memref<20x20xi32>) permutation = [1, 0]
  memref.dealloc %product : memref<20x20xi32>
  return
}

// CHECK: launch copy_kernel:
// CHECK: argument 1: 4xi32 [1, 2, 3, 4]
// CHECK: argument 0: 5xi32 [1, 1, 1, 1, 1]
func.func @copy(%from: memref<5xi32>, %to: memref<?xi32>) {
  %first = memref.subview %from[0] [4] [1] : memref<5xi32> to memref<4xi32, strided<[1]>>
  linalg.copy ins(%first : memref<4xi32, strided<[1]>>) outs(%to : memref<?xi32>)
  return
}

// An elementwise op may work in place.
// CHECK: launch double_kernel:
// CHECK: argument 0: 4xi32 [2, 4, 6, 8]
func.func @double(%from: memref<4xi32>, %to: memref<4xi32>) {
  linalg.add ins(%from, %from : memref<4xi32>, memref<4xi32>) outs(%to : memref<4xi32>)
  return
}

// CHECK-COUNT-2: launch softmax_kernel
// CHECK: argument 0: 2x2xf16 [0.5, 0.5, 0.5, 0.5]
func.func @softmax(%m: memref<?x?xf16>) {
  linalg.softmax dimension(0) ins(%m : memref<?x?xf16>) outs(%m : memref<?x?xf16>)
  return
}

// CHECK: launch running_sums_kernel: grid 1x1x1, block 2x1x1
// CHECK: argument 2: 2x3xi32 [1, 3, 6, 4, 9, 15]
func.func @running_sums(%x: memref<2x3xi32>, %totals: memref<2xi32>, %sums: memref<2x3xi32>) {
  linalg.generic {indexing_maps = [#same, affine_map<(i, j) -> (i)>, #same], iterator_types = ["parallel", "reduction"]}
      ins(%x : memref<2x3xi32>) outs(%totals, %sums : memref<2xi32>, memref<2x3xi32>) {
  ^bb0(%term: i32, %total: i32, %unused: i32):
    %next = arith.addi %total, %term : i32
    linalg.yield %next, %next : i32, i32
  }
  return
}

// Blocks of one matrix, whose addresses interleave: first apart, then with a row in common, then with a column.
// CHECK: launch blocks_kernel:
// CHECK-COUNT-3: argument 0: 16x12xi32
func.func @blocks(%m: memref<16x12xi32>, %row: index, %column: index) {
  %left = memref.subview %m[%row, 0] [8, 4] [1, 1] : memref<16x12xi32> to memref<8x4xi32, strided<[12, 1], offset: ?>>
  %top = memref.subview %m[4, %column] [4, 8] [1, 1] : memref<16x12xi32> to memref<4x8xi32, strided<[12, 1], offset: ?>>
  %rest = memref.subview %m[%row, %column] [8, 8] [1, 1] : memref<16x12xi32> to memref<8x8xi32, strided<[12, 1], offset: ?>>
  linalg.matmul ins(%left, %top : memref<8x4xi32, strided<[12, 1], offset: ?>>, memref<4x8xi32, strided<[12, 1], offset: ?>>)
      outs(%rest : memref<8x8xi32, strided<[12, 1], offset: ?>>)
  return
}

// CHECK: launch interleaved_kernel:
// CHECK: argument 0: 4xi32 [1, 1, 3, 3]
func.func @interleaved(%m: memref<4xi32>) {
  %even = memref.subview %m[0] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2]>>
  %odd = memref.subview %m[1] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2], offset: 1>>
  linalg.copy ins(%even : memref<2xi32, strided<[2]>>) outs(%odd : memref<2xi32, strided<[2], offset: 1>>)
  return
}

func.func @mirror(%m: memref<2x2xi32>) {
  // CHECK: argument 0: 2x2xi32 [1, 3, 3, 4]
  // RUN: warpbound explain %s --chip sm_90 2> warnings | FileCheck %s --check-prefix=EXPLAINED
  // RUN: grep -c 'warning: this linalg.transpose runs on the host, in sequence: it writes a buffer that it also reads' warnings
  // EXPLAINED: the host runs these ops instead if their memrefs overlap
  // EXPLAINED: ops that stay on the host
  // EXPLAINED-NEXT: line [[@LINE+1]]: linalg.transpose: it writes a buffer that it also reads at other elements
  linalg.transpose ins(%m : memref<2x2xi32>) outs(%m : memref<2x2xi32>) permutation = [1, 0]
  return
}
