// A proof that needs buffers to be apart is tested at run time. The original loops are the way out.
// RUN: launches() { warpbound run %s --chip gfx1100 --check "$@" > out; grep -c '^launch ' out || true; }
// RUN: for shift in 300 -300 0; do test $(launches --entry shifted --args _,$shift) = 1; done
// RUN: for shift in 299 -299 1; do test $(launches --entry shifted --args _,$shift) = 0; done
// RUN: for stride in 1 2 -1; do test $(launches --entry strided --args _,$stride) = 1; done
// RUN: test $(launches --entry strided --args _,0) = 0
// RUN: test $(launches --entry with_global) = 1
// RUN: test $(launches --entry reversed --args 64,64) = 1
// RUN: test $(launches --entry reversed --args 64,@0) = 0
// RUN: warpbound-opt %s --wb-offload > once.mlir
// RUN: FileCheck %s < once.mlir
// RUN: warpbound-opt once.mlir --wb-offload 2> said | diff - once.mlir
// RUN: test ! -s said

!view = memref<300xi32, strided<[?], offset: ?>>

// CHECK-LABEL: func @triple
// CHECK: scf.if
// CHECK: #gpu.block
// CHECK: } else {
// CHECK: affine.for
// CHECK: wb.sequential
func.func @triple(%from: !view, %to: !view) {
  %three = arith.constant 3 : i32
  affine.for %i = 0 to 300 {
    %x = affine.load %from[%i] : !view
    %y = arith.muli %x, %three : i32
    affine.store %y, %to[%i] : !view
  }
  return
}

func.func @shifted(%m: memref<900xi32>, %shift: index) {
  %c1 = arith.constant 1 : index
  %c300 = arith.constant 300 : index
  %start = arith.addi %c300, %shift : index
  %from = memref.subview %m[%c300] [300] [%c1] : memref<900xi32> to !view
  %to = memref.subview %m[%start] [300] [%c1] : memref<900xi32> to !view
  call @triple(%from, %to) : (!view, !view) -> ()
  return
}

// With a stride of zero, all iterations write one element.
func.func @strided(%m: memref<1200xi32>, %stride: index) {
  %c400 = arith.constant 400 : index
  %view = memref.reinterpret_cast %m to offset: [%c400], sizes: [300], strides: [%stride] : memref<1200xi32> to !view
  call @triple(%view, %view) : (!view, !view) -> ()
  return
}

memref.global "private" @counts : memref<64xi32> = dense<5>

func.func @with_global(%m: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %counts = memref.get_global @counts : memref<64xi32>
    %x = affine.load %counts[63 - %i] : memref<64xi32>
    affine.store %x, %m[%i] : memref<64xi32>
  }
  return
}

func.func @reversed(%from: memref<64xi32>, %to: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %from[63 - %i] : memref<64xi32>
    affine.store %x, %to[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: func @marked
// CHECK-NOT: scf.if
// CHECK: #gpu.block
func.func @marked(%from: memref<64xi32> {llvm.noalias}, %to: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %from[63 - %i] : memref<64xi32>
    affine.store %x, %to[%i] : memref<64xi32>
  }
  return
}
