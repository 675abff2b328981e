// Each block of a cluster of three reads the shared memory of the next, and signals its mbarrier.
// RUN: run() { warpbound run %s --chip sm_90 --args 6x40=0,$1 "${@:2}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: run 0 --check | FileCheck %s
// RUN: run 0 --fast | FileCheck %s
// RUN: fault 1 | FileCheck %s --check-prefix=BEFORE
// RUN: fault 2 | FileCheck %s --check-prefix=AFTER
// RUN: fault 3 | FileCheck %s --check-prefix=RACE
// RUN: fault 4 | FileCheck %s --check-prefix=NO-ARRIVAL
// RUN: fault 5 | FileCheck %s --check-prefix=NO-BLOCK
// CHECK: argument 0: 6x40xi32 [100, 101, 102, {{.*}} min 0, max 539, mean 269.5

!shared = !llvm.ptr<3>
!far = !llvm.ptr<7>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global internal @slots() {addr_space = 3 : i32, alignment = 16} : !llvm.array<40 x i32>
    llvm.mlir.global internal @full() {addr_space = 3 : i32, alignment = 8} : i64

    func.func private @meet(%fault: index, %unless: index) {
      %meets = arith.cmpi ne, %fault, %unless : index
      scf.if %meets {
        nvvm.cluster.arrive
        nvvm.cluster.wait
      }
      return
    }

    gpu.func @rotate(%out: memref<6x40xi32>, %fault: index) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %even = arith.constant 0 : i32
      %threads = arith.constant 40 : i32
      %t = gpu.thread_id x
      %block = gpu.block_id x
      %rank = gpu.cluster_block_id x
      %next_rank = affine.apply affine_map<(rank) -> ((rank + 1) mod 3)>(%rank)
      %next = arith.index_cast %next_rank : index to i32
      %slots = llvm.mlir.addressof @slots : !shared
      %full = llvm.mlir.addressof @full : !shared
      %thread = arith.index_cast %t : index to i32
      %slot = llvm.getelementptr %slots[%thread] : (!shared, i32) -> !shared, i32
      %far_slot = nvvm.mapa %slot, %next : !shared -> !far
      %far_full = nvvm.mapa %full, %next : !shared -> !far

      %number = affine.apply affine_map<(block, t) -> (block * 100 + t)>(%block, %t)
      %value = arith.index_cast %number : index to i32
      llvm.store %value, %slot : i32, !shared
      %is_first = arith.cmpi eq, %t, %c0 : index
      nvvm.mbarrier.init %full, %threads, predicate = %is_first : !shared, i32, i1
      func.call @meet(%fault, %c1) : (index, index) -> ()
      // BEFORE: clusters.mlir:[[@LINE+1]]:{{.*}} error: block (1, 0, 0) may not have begun
      %got = llvm.load %far_slot : !far -> i32
      memref.store %got, %out[%block, %t] : memref<6x40xi32>

      scf.index_switch %fault
      case 2 {
        // AFTER: error: block {{.*}} may have ended, but its shared memory is used
        scf.yield
      }
      case 3 {
        // RACE: clusters.mlir:[[@LINE+1]]:{{.*}} error: data race
        llvm.store %threads, %slot : i32, !shared
        func.call @meet(%fault, %c0) : (index, index) -> ()
        scf.yield
      }
      case 4 {
        // NO-ARRIVAL: clusters.mlir:[[@LINE+1]]:{{.*}} error: deadlock: {{.*}} has not arrived there
        nvvm.cluster.wait
        scf.yield
      }
      case 5 {
        %nowhere = nvvm.mapa %slot, %threads : !shared -> !far
        // NO-BLOCK: clusters.mlir:[[@LINE+1]]:{{.*}} error: out-of-bounds write
        llvm.store %value, %nowhere : i32, !far
        scf.yield
      }
      default {
        // A block may write its slots again, and end, once the one before it has read them.
        nvvm.mbarrier.arrive %far_full {scope = #nvvm.mem_scope<cluster>} : !far
        nvvm.mbarrier.try_wait.parity %full, %even, %threads : !shared, i32, i32
        llvm.store %threads, %slot : i32, !shared
      }
      gpu.return
    }
  }

  func.func @main(%out: memref<6x40xi32>, %fault: index) {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c6 = arith.constant 6 : index
    %c40 = arith.constant 40 : index
    gpu.launch_func @kernels::@rotate clusters in (%c3, %c1, %c1) blocks in (%c6, %c1, %c1) threads in (%c40, %c1, %c1)
        args(%out : memref<6x40xi32>, %fault : index)
    return
  }
}
