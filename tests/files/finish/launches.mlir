// Stock's passes turn every form of launch into calls of its runtime, for both vendors.
// RUN: finish() { mlir-opt --gpu-module-to-binary=format=isa --gpu-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -S -passes=verify; }
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 | finish | FileCheck %s --check-prefixes=CHECK,NVIDIA
// RUN: sed '/^  *func.func @clusters/,/^  }/d' %s | warpbound-opt --wb-lower=chip=gfx942 | finish | FileCheck %s

module attributes {gpu.container_module} {
  // CHECK-LABEL: define {{.*}}@run_time_grid_in_a_loop(
  // CHECK: call {{.*}}@mgpuLaunchKernel(
  func.func @run_time_grid_in_a_loop(%m: memref<?x?xindex, #gpu.address_space<global>>, %rows: index, %n: index) {
    affine.for %r = 0 to %rows {
      scf.forall (%i) in (%n) {
        memref.store %i, %m[%r, %i] : memref<?x?xindex, #gpu.address_space<global>>
      } {mapping = [#gpu.block<x>]}
    }
    return
  }

  // The launch waits for both streams, and the host for the launch.
  // CHECK-LABEL: define {{.*}}@two_dependencies(
  // CHECK-COUNT-2: call {{.*}}@mgpuStreamWaitEvent(
  // CHECK: call {{.*}}@mgpuLaunchKernel({{.*}}, i32 256, ptr
  // CHECK: call {{.*}}@mgpuStreamSynchronize(
  func.func @two_dependencies(%m: memref<1xi8>) {
    %c1 = arith.constant 1 : index
    %bytes = arith.constant 256 : i32
    %first = gpu.wait async
    %second = gpu.wait async
    %done = gpu.launch_func async [%first, %second] @own::@from_shared blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%m : memref<1xi8>)
    gpu.wait [%done]
    return
  }

  gpu.module @own {
    gpu.func @from_shared(%m: memref<1xi8>) kernel {
      %c0 = arith.constant 0 : index
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %x = memref.load %shared[%c0] : memref<?xi8, #gpu.address_space<workgroup>>
      memref.store %x, %m[%c0] : memref<1xi8>
      gpu.return
    }
  }

  // NVIDIA-LABEL: define {{.*}}@clusters(
  // NVIDIA: call {{.*}}@mgpuLaunchClusterKernel(
  func.func @clusters(%m: memref<4xindex>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    gpu.launch clusters(%cx, %cy, %cz) in (%sx = %c2, %sy = %c1, %sz = %c1) blocks(%x, %y, %z) in (%gx = %c4, %gy = %c1, %gz = %c1)
        threads(%i, %j, %k) in (%bx = %c1, %by = %c1, %bz = %c1) {
      memref.store %cx, %m[%x] : memref<4xindex>
      gpu.terminator
    }
    return
  }
}
