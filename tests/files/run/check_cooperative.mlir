// Code without a sequential meaning is compared with itself, and the verdict says so.
// RUN: warpbound run %s --chip gfx942 --check --entry count --block 8 --grid 2 --args =0 | FileCheck %s
// RUN: not warpbound run %s --chip sm_90 --check --entry last --block 8 --args =0 2>&1 | FileCheck %s --check-prefix=ORDER
// CHECK: argument 0: i32 56
// CHECK: check passed: the results agree before and after optimizing, and in two orders of threads and blocks
// CHECK: note: there is no sequential meaning to compare with: 'count' is a kernel
// ORDER: error: argument 0 is 7, but the reverse order of blocks and threads gives 0
gpu.module @m {
  gpu.func @count(%out: memref<i32>) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    %old = memref.atomic_rmw addi %n, %out[] : (i32, memref<i32>) -> i32
    gpu.return
  }
  gpu.func @last(%out: memref<i32>) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    %old = memref.atomic_rmw assign %n, %out[] : (i32, memref<i32>) -> i32
    gpu.return
  }
}
