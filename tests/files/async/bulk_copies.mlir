// Bulk copies of plain bytes. One that reads what threads have stored needs a proxy fence.
// RUN: run() { warpbound run %s --chip sm_90 --block 32 --entry $1 --args $2 "${@:3}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: run double 32xi32=21,128,true --check | FileCheck %s
// RUN: fault double 32xi32,128,false | FileCheck %s --check-prefix=UNFENCED
// RUN: fault double 32xi32,120,true | FileCheck %s --check-prefix=SIZE
// RUN: fault double 16xi32,128,true | FileCheck %s --check-prefix=BOUNDS
// RUN: fault reduce 32xi32 | FileCheck %s --check-prefix=REFUSED
// CHECK: argument 0: 32xi32 [42, {{.*}} min 42, max 42

!shared = !llvm.ptr<3>
!global = !llvm.ptr<1>

gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128} : !llvm.array<32 x i32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32, alignment = 8} : i64

  llvm.func @double(%data: !global, %bytes: i32, %has_fence: i1) attributes {gpu.kernel, nvvm.kernel} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %full = llvm.mlir.addressof @full : !shared
    %is_elected = nvvm.elect.sync -> i1
    scf.if %is_elected {
      nvvm.mbarrier.init %full, %c1 : !shared, i32
      nvvm.cp.async.bulk.prefetch %data, %bytes : !global
      %state = nvvm.mbarrier.arrive.expect_tx %full, %bytes : !shared, i32 -> i64
      %in_cluster = llvm.addrspacecast %tile : !shared to !llvm.ptr<7>
      // SIZE: bulk_copies.mlir:[[@LINE+2]]:{{.*}} error: a bulk copy has 120 bytes, which must be a multiple of 16
      // BOUNDS: bulk_copies.mlir:[[@LINE+1]]:{{.*}} error: out-of-bounds read
      nvvm.cp.async.bulk.shared.cluster.global %in_cluster, %data, %full, %bytes : !llvm.ptr<7>, !global
    }
    gpu.barrier
    nvvm.mbarrier.try_wait.parity %full, %c0, %c1 : !shared, i32, i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i32
    %number = llvm.load %slot : !shared -> i32
    %twice = arith.addi %number, %number : i32
    llvm.store %twice, %slot : i32, !shared
    scf.if %has_fence {
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier
    scf.if %is_elected {
      // UNFENCED: bulk_copies.mlir:[[@LINE+1]]:{{.*}} error: {{.*}} no proxy fence separates it from the write
      nvvm.cp.async.bulk.global.shared.cta %data, %tile, %bytes : !global, !shared
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    llvm.return
  }

  llvm.func @reduce(%map: !llvm.ptr) attributes {gpu.kernel, nvvm.kernel} {
    %c0 = arith.constant 0 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    // REFUSED: bulk_copies.mlir:[[@LINE+1]]:{{.*}} error: the simulator cannot model {{.*}}reduce
    nvvm.cp.async.bulk.tensor.reduce %map, %tile, box[%c0] {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !shared
    llvm.return
  }
}
