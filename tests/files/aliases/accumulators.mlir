// `c[i] += a[i, k] * x[k]`, with each way of knowing that `c` is apart from the others.
// RUN: for chip in sm_90 gfx942; do
// RUN:   for entry in promised distinct fresh tested unknown kernel_of_its_own; do
// RUN:     warpbound run %s --chip $chip --offload --entry $entry --args =2,=3,=1 | grep -c 'min 49.0, max 49.0'
// RUN:   done
// RUN: done
// RUN: warpbound compile %s --offload --chip sm_90 > code.ptx
// RUN: stores() { sed -n "/.entry $1(/,/End function/p" code.ptx > one.ptx; grep -c st.global one.ptx; }
// RUN: for kernel in promised_kernel distinct_kernel fresh_kernel tested_kernel own; do
// RUN:   test $(stores $kernel) = 1
// RUN:   grep -c ld.global.nc one.ptx
// RUN: done

// Without any, each sum goes to memory, and nothing is loaded as read-only.
// RUN: test $(stores unknown_kernel) = 8
// RUN: not grep -c ld.global.nc one.ptx

// On AMD, what all lanes read alike comes by scalar loads.
// RUN: warpbound compile %s --chip gfx942 | sed -n '/^promised_kernel:/,/s_endpgm/p' | FileCheck %s
// CHECK: s_load_dwordx8
// CHECK-COUNT-1: global_store
// CHECK-NOT: global_store

!a = memref<64x8xf32>
!x = memref<8xf32>
!c = memref<64xf32>

module attributes {gpu.container_module} {
  func.func @promised(%a: !a, %x: !x, %c: !c {llvm.noalias}) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    scf.forall (%i) in (64) {
      scf.for %k = %c0 to %c8 step %c1 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
    } {mapping = [#gpu.thread<x>]}
    return
  }

  func.func @distinct(%a0: !a, %x0: !x, %out: !c) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %a, %x, %c = memref.distinct_objects %a0, %x0, %out : !a, !x, !c
    scf.forall (%i) in (64) {
      scf.for %k = %c0 to %c8 step %c1 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
    } {mapping = [#gpu.thread<x>]}
    return
  }

  func.func @fresh(%a: !a, %x: !x, %initial: !c) -> !c {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c = memref.alloc() : !c
    memref.copy %initial, %c : !c to !c
    scf.forall (%i) in (64) {
      scf.for %k = %c0 to %c8 step %c1 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
    } {mapping = [#gpu.thread<x>]}
    return %c : !c
  }

  // Offloading tests for overlaps on the host.
  func.func @tested(%a: !a, %x: !x, %c: !c) {
    affine.for %i = 0 to 64 {
      affine.for %k = 0 to 8 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
    }
    return
  }

  func.func @unknown(%a: !a, %x: !x, %c: !c) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    scf.forall (%i) in (64) {
      scf.for %k = %c0 to %c8 step %c1 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
    } {mapping = [#gpu.thread<x>]}
    return
  }

  gpu.module @kernels {
    gpu.func @own(%a0: !a, %x0: !x, %out: !c) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %a, %x, %c = memref.distinct_objects %a0, %x0, %out : !a, !x, !c
      %i = gpu.thread_id x
      scf.for %k = %c0 to %c8 step %c1 {
        %l = memref.load %a[%i, %k] : !a
        %r = memref.load %x[%k] : !x
        %old = memref.load %c[%i] : !c
        %new = math.fma %l, %r, %old : f32
        memref.store %new, %c[%i] : !c
      }
      gpu.return
    }
  }

  func.func @kernel_of_its_own(%a: !a, %x: !x, %c: !c) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @kernels::@own blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%a : !a, %x : !x, %c : !c)
    return
  }
}
