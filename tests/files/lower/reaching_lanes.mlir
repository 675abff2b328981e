// From sm_70 lanes may run apart, so the lanes of a collective follow from the control flow.
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefix=PTX --implicit-check-not=activemask
// RUN: for chip in sm_90 gfx1100; do
// RUN:   run() { warpbound run %s --chip $chip --entry $1 --block 6 --args =0; }
// RUN:   { run after_branch; run in_arms; run in_cases; run in_for; run in_while; run after_exit; run after_return
// RUN:     run in_callee; run broadcast; } | FileCheck %s
// RUN: done

// A public function keeps its parameters, and the kernel calls a copy.
// RUN: sed 's/func.func private/func.func/' %s > public.mlir
// RUN: warpbound compile public.mlir --chip sm_90 | FileCheck %s --check-prefix=PUBLIC
// RUN: warpbound run public.mlir --chip sm_90 --entry in_callee --block 6 --args =0 | grep -c '15, 45, 15, 45'

// PTX: .entry
// PUBLIC: .visible .func {{.*}} sum(
// PUBLIC: .entry in_callee
// PUBLIC-NOT: activemask
gpu.module @m {
  // CHECK: 6xi32 [15, 16, 15, 16, 15, 16]
  gpu.func @after_branch(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    scf.if %odd {
      %one = arith.constant 1 : i32
      memref.store %one, %out[%t] : memref<6xi32>
    }
    %total = gpu.subgroup_reduce add %x : (i32) -> i32
    %old = memref.load %out[%t] : memref<6xi32>
    %new = arith.addi %old, %total : i32
    memref.store %new, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [4, 9, 4, 9, 4, 9]
  gpu.func @in_arms(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    %y = scf.if %odd -> i32 {
      %total = gpu.subgroup_reduce add %x : (i32) -> i32
      scf.yield %total : i32
    } else {
      %most = gpu.subgroup_reduce maxsi %x : (i32) -> i32
      scf.yield %most : i32
    }
    memref.store %y, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [5, 4, 5, 5, 4, 5]
  gpu.func @in_cases(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %c3 = arith.constant 3 : index
    %case = arith.remui %t, %c3 : index
    %y = scf.index_switch %case -> i32
    case 1 {
      %most = gpu.subgroup_reduce maxsi %x : (i32) -> i32
      scf.yield %most : i32
    }
    default {
      %most = gpu.subgroup_reduce maxsi %x : (i32) -> i32
      scf.yield %most : i32
    }
    memref.store %y, %out[%t] : memref<6xi32>
    gpu.return
  }

  // The turns have 5, 3 and 1 lanes.
  // CHECK: 6xi32 [0, 5, 5, 8, 8, 9]
  gpu.func @in_for(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %y = scf.for %i = %c0 to %t step %c2 iter_args(%sum = %zero) -> i32 {
      %lanes = gpu.subgroup_reduce add %one : (i32) -> i32
      %next = arith.addi %sum, %lanes : i32
      scf.yield %next : i32
    }
    memref.store %y, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [0, 5, 9, 12, 14, 15]
  gpu.func @in_while(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %y:2 = scf.while (%i = %zero, %sum = %zero) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi slt, %i, %x : i32
      scf.condition(%more) %i, %sum : i32, i32
    } do {
    ^bb0(%i: i32, %sum: i32):
      %lanes = gpu.subgroup_reduce add %one : (i32) -> i32
      %j = arith.addi %i, %one : i32
      %next = arith.addi %sum, %lanes : i32
      scf.yield %j, %next : i32, i32
    }
    memref.store %y#1, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [4, 0, 4, 0, 4, 0]
  gpu.func @after_exit(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    scf.if %odd {
      simt.exit
    }
    %most = gpu.subgroup_reduce maxsi %x : (i32) -> i32
    memref.store %most, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [6, 0, 6, 0, 6, 0]
  gpu.func @after_return(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    cf.cond_br %odd, ^done, ^work
  ^work:
    %total = gpu.subgroup_reduce add %x : (i32) -> i32
    memref.store %total, %out[%t] : memref<6xi32>
    cf.br ^done
  ^done:
    gpu.return
  }

  func.func private @sum(%x: i32) -> i32 {
    %total = gpu.subgroup_reduce add %x : (i32) -> i32
    return %total : i32
  }

  // CHECK: 6xi32 [15, 45, 15, 45, 15, 45]
  gpu.func @in_callee(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    %all = func.call @sum(%x) : (i32) -> i32
    %y = scf.if %odd -> i32 {
      %some = func.call @sum(%all) : (i32) -> i32
      scf.yield %some : i32
    } else {
      scf.yield %all : i32
    }
    memref.store %y, %out[%t] : memref<6xi32>
    gpu.return
  }

  // CHECK: 6xi32 [0, 1, 0, 1, 0, 1]
  gpu.func @broadcast(%out: memref<6xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    %odd = arith.index_cast %t : index to i1
    scf.if %odd {
      %first = gpu.subgroup_broadcast %x, first_active_lane : i32
      memref.store %first, %out[%t] : memref<6xi32>
    }
    gpu.return
  }
}
