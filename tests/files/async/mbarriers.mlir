// The forms of an mbarrier's arrivals and waits. Each orders the accesses around it, and none hangs.
// RUN: run() { warpbound run %s --chip sm_90 --block 64 --entry $1 "${@:2}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: run ring --args 32,true,false --check
// RUN: run ring --args 32,true,false --fast
// RUN: fault ring --args 32,false,false | FileCheck %s --check-prefix=INVISIBLE
// RUN: fault ring --args 32,true,true | FileCheck %s --check-prefix=RACE
// RUN: fault ring --args 999,true,false | FileCheck %s --check-prefix=NEVER
// RUN: fault ring --args 999,true,false --fast | FileCheck %s --check-prefix=NEVER
// RUN: run counts --args 0 --check
// RUN: fault counts --args 1 | FileCheck %s --check-prefix=POLL
// RUN: fault counts --args 2 | FileCheck %s --check-prefix=COMPLETES
// RUN: fault counts --args 3 | FileCheck %s --check-prefix=INVALID
// RUN: run copies --args _,1 --check
// RUN: run copies --args _,2
// RUN: fault copies --args _,0 | FileCheck %s --check-prefix=IN-FLIGHT
// RUN: run named --check

!pair = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!slots = memref<32xindex, 3>
!shared = !llvm.ptr<3>

gpu.module @kernels {
  llvm.mlir.global internal @word() {addr_space = 3 : i32, alignment = 8} : i64

  // The second warp hands five values to each lane of the first, through one slot.
  gpu.func @ring(%count: index, %shows_set_up: i1, %writes_late: i1) workgroup(%slots: !slots) kernel {
    %full = arith.constant 0 : index
    %empty = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %is_first = arith.cmpi eq, %t, %c0 : index
    %is_reader = arith.cmpi ult, %t, %c32 : index
    %barriers = nvgpu.mbarrier.create -> !pair
    nvgpu.mbarrier.init %barriers[%full], %count, predicate = %is_first : !pair
    nvgpu.mbarrier.init %barriers[%empty], %c32, predicate = %is_first : !pair
    scf.if %shows_set_up {
      gpu.barrier
    }
    scf.for %turn = %c0 to %c5 step %c1 {
      %next = arith.addi %turn, %c1 : index
      %parity = arith.index_cast %turn : index to i1
      %earlier_parity = arith.index_cast %next : index to i1
      scf.if %is_reader {
        // INVISIBLE: mbarriers.mlir:[[@LINE+2]]:{{.*}} error: {{.*}} before its set-up is visible: no barrier separates this from its init by thread (0, 0, 0)
        // NEVER: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: deadlock: phase 0 {{.*}} it lacks 967 of its 999 arrivals
        nvgpu.mbarrier.try_wait.parity %barriers[%full], %parity, %c32 : !pair
        // RACE: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: data race
        %got = memref.load %slots[%t] : !slots
        %want = affine.apply affine_map<(t, turn) -> (t + 32 + turn * 100)>(%t, %turn)
        %same = arith.cmpi eq, %got, %want : index
        cf.assert %same, "the value is wrong"
        %state = nvgpu.mbarrier.arrive %barriers[%empty] : !pair -> !nvgpu.mbarrier.token
      } else {
        // The phase before the first counts as ended.
        nvgpu.mbarrier.try_wait.parity %barriers[%empty], %earlier_parity, %c32 : !pair
        %lane = arith.subi %t, %c32 : index
        %value = affine.apply affine_map<(t, turn) -> (t + turn * 100)>(%t, %turn)
        memref.store %value, %slots[%lane] : !slots
        %state = nvgpu.mbarrier.arrive %barriers[%full] : !pair -> !nvgpu.mbarrier.token
        scf.if %writes_late {
          memref.store %c0, %slots[%lane] : !slots
        }
      }
    }
    gpu.return
  }

  func.func private @expect(%state: i64, %has_ended: i1) {
    %barrier = llvm.mlir.addressof @word : !shared
    // INVALID: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: {{.*}} has been invalidated or overwritten
    %tested = nvvm.mbarrier.test.wait %barrier, %state : !shared, i64 -> i1
    %tried = nvvm.mbarrier.try_wait %barrier, %state : !shared, i64 -> i1
    %tests_right = arith.cmpi eq, %tested, %has_ended : i1
    %tries_right = arith.cmpi eq, %tried, %has_ended : i1
    cf.assert %tests_right, "the test is wrong"
    cf.assert %tries_right, "the try is wrong"
    return
  }

  // One thread takes an mbarrier through three phases.
  gpu.func @counts(%fault: index) kernel {
    %no = arith.constant false
    %yes = arith.constant true
    %c0 = arith.constant 0 : i32
    %c2 = arith.constant 2 : i32
    %c3 = arith.constant 3 : i32
    %c6 = arith.constant 6 : i32
    %barrier = llvm.mlir.addressof @word : !shared
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %is_first = arith.cmpi eq, %t, %c0 : i32
    scf.if %is_first {
      nvvm.mbarrier.init %barrier, %c6 : !shared, i32
      %first = nvvm.mbarrier.arrive.nocomplete %barrier, %c2 : !shared, i32 -> i64
      %dropped = nvvm.mbarrier.arrive_drop %barrier, %c3 : !shared -> i64
      func.call @expect(%first, %no) : (i64, i1) -> ()
      %last = nvvm.mbarrier.arrive %barrier : !shared -> i64
      func.call @expect(%first, %yes) : (i64, i1) -> ()

      // Three arrivals are left, and these five bytes.
      nvvm.mbarrier.expect_tx %barrier, %c2 : !shared, i32
      %second = nvvm.mbarrier.arrive.expect_tx %barrier, %c3 : !shared, i32 -> i64
      %rest = nvvm.mbarrier.arrive %barrier, %c2 : !shared -> i64
      nvvm.mbarrier.complete_tx %barrier, %c3 : !shared, i32
      func.call @expect(%second, %no) : (i64, i1) -> ()
      nvvm.mbarrier.complete_tx %barrier, %c2 : !shared, i32
      func.call @expect(%second, %yes) : (i64, i1) -> ()

      scf.index_switch %fault
      case 1 {
        scf.while : () -> () {
          // POLL: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: deadlock: phase 2 {{.*}} it lacks 3 of its 3 arrivals
          %has_ended = nvvm.mbarrier.try_wait %barrier, %c0 : !shared, i32 -> i1
          %goes_on = arith.xori %has_ended, %yes : i1
          scf.condition(%goes_on)
        } do {
          scf.yield
        }
        scf.yield
      }
      case 2 {
        // COMPLETES: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: {{.*}} by an arrival that promises not to
        %third = nvvm.mbarrier.arrive.nocomplete %barrier, %c3 : !shared, i32 -> i64
        scf.yield
      }
      case 3 {
        nvvm.mbarrier.inval %barrier : !shared
        func.call @expect(%second, %yes) : (i64, i1) -> ()
        scf.yield
      }
      default {}
    }
    gpu.return
  }

  // An mbarrier in place of a wait for `cp.async`, and of the barrier after it.
  gpu.func @copies(%a: memref<64xi32>, %form: index) workgroup(%tile: memref<64xi32, 3>) kernel {
    %yes = arith.constant true
    %even = arith.constant 0 : i32
    %c64 = arith.constant 64 : i32
    %barrier = llvm.mlir.addressof @word : !shared
    %t = gpu.thread_id x
    %warp = gpu.subgroup_id : index
    %is_second_warp = arith.index_cast %warp : index to i1
    scf.if %is_second_warp {
      %is_elected = nvvm.elect.sync -> i1
      nvvm.mbarrier.init %barrier, %c64, predicate = %is_elected : !shared, i32, i1
    }
    gpu.barrier
    %copy = nvgpu.device_async_copy %a[%t], %tile[%t], 1 : memref<64xi32> to memref<64xi32, 3>
    scf.index_switch %form
    case 1 {
      nvvm.cp.async.mbarrier.arrive %barrier : !shared
      %state = nvvm.mbarrier.arrive %barrier : !shared -> i64
      scf.yield
    }
    case 2 {
      nvvm.cp.async.mbarrier.arrive %barrier {noinc = true} : !shared
      scf.yield
    }
    default {
      %state = nvvm.mbarrier.arrive %barrier : !shared -> i64
    }
    scf.while : () -> () {
      %has_ended = nvvm.mbarrier.test.wait %barrier, %even : !shared, i32 -> i1
      %goes_on = arith.xori %has_ended, %yes : i1
      scf.condition(%goes_on)
    } do {
      scf.yield
    }
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    // IN-FLIGHT: mbarriers.mlir:[[@LINE+1]]:{{.*}} error: read {{.*}} no thread has waited for it
    %got = memref.load %tile[%mirror] : memref<64xi32, 3>
    %want = memref.load %a[%mirror] : memref<64xi32>
    %same = arith.cmpi eq, %got, %want : i32
    cf.assert %same, "the copy is wrong"
    gpu.return
  }

  // The writers only arrive at a named barrier.
  gpu.func @named() workgroup(%slots: !slots) kernel {
    %id = arith.constant 1 : i32
    %threads = arith.constant 64 : i32
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %lane = arith.remui %t, %c32 : index
    %is_reader = arith.cmpi ult, %t, %c32 : index
    scf.if %is_reader {
      nvvm.barrier id = %id number_of_threads = %threads
      %got = memref.load %slots[%lane] : !slots
      %same = arith.cmpi eq, %got, %lane : index
      cf.assert %same, "the value is wrong"
    } else {
      memref.store %lane, %slots[%lane] : !slots
      nvvm.barrier.arrive id = %id number_of_threads = %threads
    }
    gpu.return
  }
}
