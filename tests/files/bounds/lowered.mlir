// RUN: warpbound-opt %s --wb-annotate-ranges="chip=sm_20 max-block=256,2,1" -o once.mlir
// RUN: FileCheck %s < once.mlir
// RUN: warpbound-opt once.mlir --wb-annotate-ranges="chip=sm_20 max-block=256,2,1" | cmp - once.mlir

llvm.func @f() {
  // CHECK: tid.x range <i32, 0, 256>
  %0 = nvvm.read.ptx.sreg.tid.x : i32
  // CHECK: tid.x range <i32, 0, 16>
  %1 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 16> : i32
  // CHECK: ntid.y range <i32, 1, 3>
  %2 = nvvm.read.ptx.sreg.ntid.y range <i32, 0, 2000> : i32
  // CHECK: ctaid.x range <i32, 0, 65535>
  %3 = nvvm.read.ptx.sreg.ctaid.x : i32
  // CHECK: nctaid.x"{{.*}}constant_range<i32, 1, 65536>
  %4 = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.nctaid.x"() : () -> i32
  // CHECK: warpsize range <i32, 32, 33>
  %5 = nvvm.read.ptx.sreg.warpsize : i32
  llvm.return
}
