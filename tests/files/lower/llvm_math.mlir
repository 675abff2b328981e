// LLVM's math that a back end cannot select goes to the device library, as the math dialect's does.
// RUN: for chip in sm_90 gfx942; do
// RUN:   warpbound run %s --chip $chip --block 1 --args 2=2:3,=0,=0,=0,=0,=0,=0 | FileCheck %s
// RUN:   warpbound compile %s --chip $chip --emit mlir | not grep -E 'llvm.intr.(exp|pow|sin|tanh|lr)|llvm.frem|"llvm.log'
// RUN: done

// CHECK: argument 1: 2xf64 [2.0, 3.0]
// CHECK: argument 2: 2xf64 [100.0, 1000.0]
// CHECK: argument 3: 2xf64 [0.0, 0.0]
// CHECK: argument 4: 2xf64 [0.25, 0.11111
// CHECK: argument 5: 2xf64 [0.90929{{.*}}, 0.14112
// CHECK: argument 6: 2xi32 [1, 1]
!v = vector<2xf64>
!m = memref<2xf64>
gpu.module @m {
  gpu.func @k(%in: !m, %same: !m, %tens: !m, %rests: !m, %powers: !m, %sines: !m, %rounded: memref<2xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %x = vector.load %in[%c0] : !m, !v
    %raised = llvm.intr.exp2(%x) : (!v) -> !v
    %back = llvm.call_intrinsic "llvm.log2.v2f64"(%raised) : (!v) -> !v
    vector.store %back, %same[%c0] : !m, !v
    %ten = llvm.intr.exp10(%x) : (!v) -> !v
    vector.store %ten, %tens[%c0] : !m, !v
    %own = llvm.intr.pow(%x, %x) : (!v, !v) -> !v
    %rest = llvm.frem %own, %x : !v
    vector.store %rest, %rests[%c0] : !m, !v
    %exponent = arith.constant -2 : i32
    %power = llvm.intr.powi(%x, %exponent) : (!v, i32) -> !v
    vector.store %power, %powers[%c0] : !m, !v
    %both = llvm.intr.sincos(%x) : (!v) -> !llvm.struct<(!v, !v)>
    %sine = llvm.extractvalue %both[0] : !llvm.struct<(!v, !v)>
    vector.store %sine, %sines[%c0] : !m, !v
    %near = llvm.intr.tanh(%x) : (!v) -> !v
    %whole = llvm.intr.lrint(%near) : (!v) -> vector<2xi32>
    vector.store %whole, %rounded[%c0] : memref<2xi32>, vector<2xi32>
    gpu.return
  }
}
