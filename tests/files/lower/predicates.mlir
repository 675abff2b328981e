// An NVVM op with a predicate keeps it, and the PTX version is one that has the instruction.
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s

// CHECK: .version 8.0
gpu.module @m {
  llvm.func @k(%barrier: !llvm.ptr<3>, %tile: !llvm.ptr<3>, %far: !llvm.ptr<7>, %map: !llvm.ptr, %n: i32, %p: i1)
      attributes {gpu.kernel, nvvm.kernel} {
    // CHECK: @%p{{[0-9]+}} mbarrier.init
    nvvm.mbarrier.init %barrier, %n, predicate = %p : !llvm.ptr<3>, i32, i1
    // CHECK: @%p{{[0-9]+}} mbarrier.arrive.expect_tx
    nvvm.mbarrier.arrive.expect_tx %barrier, %n, predicate = %p : !llvm.ptr<3>, i32, i1
    // CHECK: @%p{{[0-9]+}} prefetch.tensormap
    nvvm.prefetch tensormap, %map, predicate = %p : !llvm.ptr, i1
    // CHECK: @%p{{[0-9]+}} cp.async.bulk.tensor.1d.shared::cluster.global
    nvvm.cp.async.bulk.tensor.shared.cluster.global %far, %map, %barrier, box[%n] predicate = %p : !llvm.ptr<7>, !llvm.ptr
    // CHECK: @%p{{[0-9]+}} cp.async.bulk.tensor.1d.global.shared::cta
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%n], predicate = %p : !llvm.ptr, !llvm.ptr<3>
    // CHECK: @%p{{[0-9]+}} nanosleep.u32
    nvvm.inline_ptx "nanosleep.u32 {$r0};" ro(%n : i32), predicate = %p
    // CHECK: mbarrier.try_wait.parity
    nvvm.mbarrier.try_wait.parity %barrier, %n, %n : !llvm.ptr<3>, i32, i32
    llvm.return
  }
}
