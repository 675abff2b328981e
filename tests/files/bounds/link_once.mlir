// RUN: warpbound-opt %s --wb-annotate-ranges=chip=sm_90 | FileCheck %s

llvm.func @kernel() attributes {nvvm.kernel, nvvm.reqntid = array<i32: 16, 1, 1>} {
  %0 = llvm.call @own() : () -> i32
  %1 = llvm.call @merged() : () -> i32
  llvm.return
}

// CHECK-LABEL: llvm.func internal @own
// CHECK: tid.x range <i32, 0, 16>
llvm.func internal @own() -> i32 {
  %0 = nvvm.read.ptx.sreg.tid.x : i32
  llvm.return %0 : i32
}

// The linker may keep this body for the callers in other modules too.
// CHECK-LABEL: llvm.func linkonce_odr @merged
// CHECK: tid.x range <i32, 0, 1024>
llvm.func linkonce_odr @merged() -> i32 attributes {sym_visibility = "private"} {
  %0 = nvvm.read.ptx.sreg.tid.x : i32
  llvm.return %0 : i32
}
