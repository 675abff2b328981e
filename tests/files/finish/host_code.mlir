// Host code that stock's conversion does not take as written still computes the same after it.
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 -o once.mlir
// RUN: warpbound-opt once.mlir --wb-lower=chip=sm_90 | cmp - once.mlir
// RUN: mlir-opt once.mlir --gpu-module-to-binary=format=isa --gpu-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | llc -O0 -filetype=obj -relocation-model=pic -o host.o
// RUN: cc host.o %S/runtime.c -lm -o host; ./host | FileCheck %s
// RUN: warpbound-opt %s --wb-lower="chip=sm_90 keep-host-code" | grep -c linalg.matmul
!device = memref<3x4xi64, #gpu.address_space<global>>
!block = memref<2x2xi64, strided<[4, 1], offset: 5>, #gpu.address_space<global>>
!column = memref<3xi64, strided<[4], offset: 3>, #gpu.address_space<global>>

// CHECK: ( ( -1, -1, -1, 9 ), ( -1, 1, 2, 9 ), ( -1, 3, 4, 9 ) )
memref.global "private" constant @small : memref<2x2xi64> = dense<[[1, 2], [3, 4]]>
func.func @transfers() {
  %c0 = arith.constant 0 : index
  %minus = arith.constant -1 : i64
  %nine = arith.constant 9 : i64
  %small = memref.get_global @small : memref<2x2xi64>
  %device = gpu.alloc () : !device
  gpu.memset %device, %minus : !device, i64
  %block = memref.subview %device[1, 1] [2, 2] [1, 1] : !device to !block
  gpu.memcpy %block, %small : !block, memref<2x2xi64>
  %column = memref.subview %device[0, 3] [3, 1] [1, 1] : !device to !column
  gpu.memset %column, %nine : !column, i64
  %host = memref.alloca() : memref<3x4xi64>
  gpu.memcpy %host, %device : memref<3x4xi64>, !device
  gpu.dealloc %device : !device
  %all = vector.transfer_read %host[%c0, %c0], %minus : memref<3x4xi64>, vector<3x4xi64>
  vector.print %all : vector<3x4xi64>
  return
}

// CHECK: ( 2.5, 2.5 )
func.func @tokens() {
  %c0 = arith.constant 0 : index
  %value = arith.constant 2.5 : f32
  %device, %made = gpu.alloc async () : memref<2xf32, 1>
  %shared, %made_too = gpu.alloc async [%made] host_shared () : memref<2xf32>
  %filled = gpu.memset async [%made, %made_too] %device, %value : memref<2xf32, 1>, f32
  gpu.memcpy [%filled] %shared, %device : memref<2xf32>, memref<2xf32, 1>
  %both = vector.load %shared[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %both : vector<2xf32>
  return
}

// CHECK: ( 7, 10, 15, 22 )
// CHECK-NEXT: 54
// CHECK-NEXT: -3
// CHECK-NEXT: 343
// CHECK-NEXT: ( 3, 3 )
// CHECK-NEXT: 5
func.func @dialects(%seven: i64, %three: f32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %small = memref.get_global @small : memref<2x2xi64>
  %square = memref.alloca() : memref<2x2xi64>
  linalg.fill ins(%zero : i64) outs(%square : memref<2x2xi64>)
  linalg.matmul ins(%small, %small : memref<2x2xi64>, memref<2x2xi64>) outs(%square : memref<2x2xi64>)
  %flat = memref.collapse_shape %square [[0, 1]] : memref<2x2xi64> into memref<4xi64>
  %product = affine.vector_load %flat[0] : memref<4xi64>, vector<4xi64>
  vector.print %product : vector<4xi64>
  %sum = affine.for %i = 0 to 4 iter_args(%partial = %zero) -> i64 {
    %x = affine.load %flat[3 - %i] : memref<4xi64>
    %next = arith.addi %partial, %x : i64
    affine.yield %next : i64
  }
  vector.print %sum : i64

  %minus_two = arith.constant -2 : i64
  %quotient = arith.ceildivsi %seven, %minus_two : i64
  vector.print %quotient : i64
  %exponent = arith.fptosi %three : f32 to i64
  %power = math.ipowi %seven, %exponent : i64
  vector.print %power : i64
  %poison = ub.poison : vector<2xf32>
  %one = vector.insert %three, %poison[0] : f32 into vector<2xf32>
  %two = vector.insert %three, %one[1] : f32 into vector<2xf32>
  %exponents = arith.constant dense<3> : vector<2xi32>
  %cubes = math.fpowi %two, %exponents : vector<2xf32>, vector<2xi32>
  %roots = math.cbrt %cubes : vector<2xf32>
  vector.print %roots : vector<2xf32>
  %four = arith.constant 4.0 : f32
  %z = complex.create %three, %four : complex<f32>
  %length = complex.abs %z : complex<f32>
  vector.print %length : f32
  return
}

func.func @main() -> i32 {
  %seven = arith.constant 7 : i64
  %three = arith.constant 3.0 : f32
  %status = arith.constant 0 : i32
  func.call @transfers() : () -> ()
  func.call @tokens() : () -> ()
  func.call @dialects(%seven, %three) : (i64, f32) -> ()
  return %status : i32
}
