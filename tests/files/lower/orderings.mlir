// A plain PTX atom is relaxed, so fences give an update its ordering. Before sm_70 they give every access its own.
// RUN: warpbound compile %s --chip sm_90 | FileCheck %s --check-prefixes=CHECK,NEW
// RUN: warpbound compile %s --chip sm_60 | FileCheck %s --check-prefixes=CHECK,OLD
// RUN: warpbound run %s --chip sm_90 --entry tickets --block 4 --args =0,=0 | FileCheck %s --check-prefix=RESULT

// RUN: sed 's/"agent"/"planet"/' %s > unknown.mlir
// RUN: not warpbound compile unknown.mlir --chip sm_90 -o code 2> error
// RUN: grep -q 'unknown.mlir:.* has no scope "planet"' error

gpu.module @written {
  // CHECK-LABEL: .entry updates
  llvm.func @updates(%p: !llvm.ptr<1>, %x: i32) attributes {gpu.kernel, nvvm.kernel} {
    // CHECK-NOT: {{fence|membar}}
    // CHECK: atom.global.add
    %0 = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr<1>, i32
    // CHECK-NOT: {{fence|membar}}
    // CHECK: atom.global.or
    // CHECK-NEXT: {{fence.acq_rel|membar}}.cta
    %1 = llvm.atomicrmw _or %p, %x syncscope("block") acquire : !llvm.ptr<1>, i32
    // CHECK-NEXT: {{fence.acq_rel.gpu|membar.gl}}
    // CHECK-NEXT: atom.global.xor
    %2 = llvm.atomicrmw _xor %p, %x syncscope("agent") release : !llvm.ptr<1>, i32
    // CHECK-NEXT: {{fence.sc|membar}}.sys
    // CHECK-NEXT: atom.global.exch
    // CHECK-NEXT: {{fence.acq_rel|membar}}.sys
    %3 = llvm.atomicrmw xchg %p, %x seq_cst : !llvm.ptr<1>, i32
    llvm.return
  }

  // CHECK-LABEL: .entry accesses
  llvm.func @accesses(%p: !llvm.ptr<1>, %x: i32) attributes {gpu.kernel, nvvm.kernel} {
    // NEW: ld.acquire.sys
    // OLD: ld.volatile
    // OLD: membar.sys
    %0 = llvm.load %p atomic acquire {alignment = 4} : !llvm.ptr<1> -> i32
    // NEW: atom.acq_rel.gpu.global.cas
    // OLD: membar.gl
    // OLD: atom.{{.*}}cas
    // OLD-NEXT: membar.gl
    %1 = llvm.cmpxchg %p, %0, %x syncscope("device") acq_rel monotonic : !llvm.ptr<1>, i32
    // NEW: st.release.cta
    // OLD: membar.cta
    // OLD-NEXT: st.volatile
    llvm.store %x, %p atomic syncscope("workgroup") release {alignment = 4} : i32, !llvm.ptr<1>
    llvm.return
  }
}

// An update of a memref is ordered where a thread looks at what it gave.
gpu.module @observed {
  // CHECK-LABEL: .entry tickets
  // CHECK: {{fence.acq_rel.gpu|membar.gl}}
  // CHECK: atom.global.add
  // CHECK: {{fence.acq_rel.gpu|membar.gl}}
  // RESULT: argument 1: 4xi64 [0, 1, 2, 3]
  gpu.func @tickets(%count: memref<i32>, %out: memref<4xindex>) kernel {
    %one = arith.constant 1 : i32
    %ticket = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    %i = arith.index_cast %ticket : i32 to index
    memref.store %i, %out[%i] : memref<4xindex>
    gpu.return
  }
}

gpu.module @unobserved {
  // CHECK-LABEL: .entry count
  // CHECK-NOT: {{fence|membar}}
  gpu.func @count(%count: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %0 = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    gpu.return
  }
}
