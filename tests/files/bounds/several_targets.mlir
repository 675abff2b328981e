// RUN: not warpbound-opt %s --wb-annotate-ranges 2>&1 | FileCheck %s

// CHECK: error: what holds for gfx1100 with 32 lanes would be false for {{.*}}gfx942
gpu.module @m [#rocdl.target<chip = "gfx1100">, #rocdl.target<chip = "gfx942">] {
  llvm.func @k(%arg0: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %0 = rocdl.wavefrontsize : i32
    %1 = llvm.mlir.constant(-1 : i32) : i32
    %2 = llvm.mlir.constant(0 : i32) : i32
    %3 = rocdl.mbcnt.lo %1, %2 : (i32, i32) -> i32
    %4 = rocdl.mbcnt.hi %1, %3 : (i32, i32) -> i32
    %5 = llvm.mlir.constant(5 : i32) : i32
    %6 = llvm.lshr %4, %5 : i32
    %7 = llvm.add %0, %6 : i32
    llvm.store %7, %arg0 : i32, !llvm.ptr
    llvm.return
  }
}
