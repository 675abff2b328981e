// The runner's utilities print what mlir-runner's own do.
// RUN: libraries=$(dirname "$(readlink -f "$(command -v mlir-runner)")")/../lib
// RUN: mlir-opt %s --convert-vector-to-scf --convert-scf-to-cf --expand-strided-metadata --convert-vector-to-llvm \
// RUN:   --convert-to-llvm --reconcile-unrealized-casts -o stock.mlir
// RUN: mlir-runner stock.mlir --entry-point-result=void \
// RUN:   --shared-libs=$libraries/libmlir_runner_utils.so,$libraries/libmlir_c_runner_utils.so > theirs 2> complaints
// RUN: warpbound run %s --chip sm_90 > ours
// RUN: plain() { sed 's/0x[0-9a-f]*/ADDRESS/' "$1" | grep -v ' != '; }
// RUN: diff <(plain theirs) <(plain ours)
// RUN: diff complaints <(grep ' != ' ours)

memref.global "private" constant @floats : memref<2x3xf32> = dense<[[0.1, -2.5e10, 3.0], [1.0e-7, 0x7F800000, 123456.7]]>
memref.global "private" constant @near : memref<2x3xf32> = dense<[[0.1, -2.5e10, 3.000001], [1.1e-7, 0x7F800000, 5.0]]>
memref.global "private" constant @longs : memref<2x2x2xi64> = dense<[[[1, -2], [3, 4]], [[5, 6], [7, 9000000000]]]>
memref.global "private" constant @halves : memref<2xf16> = dense<[0.5, -3.25]>
memref.global "private" constant @single : memref<f64> = dense<2.718281828>

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefF64(memref<*xf64>)
func.func private @printMemrefI64(memref<*xi64>)
func.func private @printMemrefF16(memref<*xf16>) attributes {llvm.emit_c_interface}
func.func private @printMemref2dF32(memref<2x3xf32>) attributes {llvm.emit_c_interface}
func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 attributes {llvm.emit_c_interface}
func.func private @verifyMemRefF64(memref<*xf64>, memref<*xf64>) -> i64 attributes {llvm.emit_c_interface}
func.func private @rtsrand(i64) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, i64) -> i64
func.func private @rtdrand(!llvm.ptr)

func.func @main() {
  %floats = memref.get_global @floats : memref<2x3xf32>
  %any_floats = memref.cast %floats : memref<2x3xf32> to memref<*xf32>
  call @printMemrefF32(%any_floats) : (memref<*xf32>) -> ()
  call @printMemref2dF32(%floats) : (memref<2x3xf32>) -> ()
  %column = memref.subview %floats[0, 2] [2, 1] [1, 1] : memref<2x3xf32> to memref<2xf32, strided<[3], offset: 2>>
  %any_column = memref.cast %column : memref<2xf32, strided<[3], offset: 2>> to memref<*xf32>
  call @printMemrefF32(%any_column) : (memref<*xf32>) -> ()
  %longs = memref.get_global @longs : memref<2x2x2xi64>
  %any_longs = memref.cast %longs : memref<2x2x2xi64> to memref<*xi64>
  call @printMemrefI64(%any_longs) : (memref<*xi64>) -> ()
  %halves = memref.get_global @halves : memref<2xf16>
  %any_halves = memref.cast %halves : memref<2xf16> to memref<*xf16>
  call @printMemrefF16(%any_halves) : (memref<*xf16>) -> ()
  %single = memref.get_global @single : memref<f64>
  %any_single = memref.cast %single : memref<f64> to memref<*xf64>
  call @printMemrefF64(%any_single) : (memref<*xf64>) -> ()

  %vector = arith.constant dense<[[1.5, 2.0], [-0.0, 1.0e20]]> : vector<2x2xf32>
  vector.print %vector : vector<2x2xf32>
  %bits = arith.constant dense<[true, false]> : vector<2xi1>
  vector.print %bits : vector<2xi1>
  %byte = arith.constant -3 : i8
  vector.print %byte : i8

  %near = memref.get_global @near : memref<2x3xf32>
  %any_near = memref.cast %near : memref<2x3xf32> to memref<*xf32>
  %errors = call @verifyMemRefF32(%any_near, %any_floats) : (memref<*xf32>, memref<*xf32>) -> i64
  vector.print %errors : i64
  %none = call @verifyMemRefF64(%any_single, %any_single) : (memref<*xf64>, memref<*xf64>) -> i64
  vector.print %none : i64

  %seed = arith.constant 42 : i64
  %generator = call @rtsrand(%seed) : (i64) -> !llvm.ptr
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c640 = arith.constant 640 : index
  %ones = arith.constant -1 : i64
  %c64 = arith.constant 64 : i64
  scf.for %i = %c0 to %c640 step %c1 {
    %n = arith.index_cast %i : index to i64
    %shift = arith.remui %n, %c64 : i64
    %mask = arith.shrui %ones, %shift : i64
    %tens = arith.divui %n, %c64 : i64
    %most = arith.subi %mask, %tens : i64
    %number = func.call @rtrand(%generator, %most) : (!llvm.ptr, i64) -> i64
    vector.print %number : i64
  }
  call @rtdrand(%generator) : (!llvm.ptr) -> ()
  return
}
