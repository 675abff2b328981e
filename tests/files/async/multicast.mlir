// The first block of each cluster loads a tile into both, in dynamic shared memory. The map is a kernel's parameter.
// RUN: warpbound run %s --no-offload --chip sm_90a --check | FileCheck %s
// RUN: warpbound run %s --no-offload --chip sm_100a --fast | FileCheck %s
// RUN: warpbound-opt %s --wb-lower=chip=sm_90a > lowered.mlir
// RUN: warpbound run lowered.mlir | FileCheck %s
// RUN: mlir-opt lowered.mlir --gpu-module-to-binary=format=isa --gpu-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=STOCK
// RUN: not warpbound run %s --no-offload --chip sm_90a --entry show --block 1 2>&1 | FileCheck %s --check-prefix=ENTRY
// CHECK-DAG: block 0 has 3
// CHECK-DAG: block 1 has 3
// CHECK-DAG: block 2 has 35
// CHECK-DAG: block 3 has 35
// STOCK: cp.async.bulk.tensor.1d.shared::cluster.global{{.*}}multicast::cluster
// STOCK: call ptr @mgpuTensorMapEncodeTiledMemref(
// ENTRY: error: 'show' takes !nvgpu.tensormap.descriptor

!tile = memref<32xi32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @show(%map: !map) kernel {
      %even = arith.constant false
      %both = arith.constant 3 : i16
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c128 = arith.constant 128 : index
      %room = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %tile = memref.view %room[%c128][] : memref<?xi8, #gpu.address_space<workgroup>> to !tile
      %full = nvgpu.mbarrier.create -> !barrier
      nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
      nvvm.fence.mbarrier.init
      nvvm.cluster.arrive.relaxed
      nvvm.cluster.wait

      %cluster = gpu.cluster_id x
      %start = affine.apply affine_map<(cluster) -> (cluster * 32)>(%cluster)
      %rank = gpu.cluster_block_id x
      %is_first = arith.cmpi eq, %rank, %c0 : index
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c128 : !barrier
      nvgpu.tma.async.load %map[%start], %full[%c0] to %tile multicast_mask = %both, predicate = %is_first : !map, !barrier -> !tile
      nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c1 : !barrier
      %block = gpu.block_id x
      %number = memref.load %tile[%c3] : !tile
      gpu.printf "block %ld has %d\n", %block, %number : index, i32
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %bytes = arith.constant 256 : i32
    %numbers = memref.alloc() : memref<64xi32>
    affine.for %i = 0 to 64 {
      %number = arith.index_cast %i : index to i32
      affine.store %number, %numbers[%i] : memref<64xi32>
    }
    %start = gpu.wait async
    %on_device, %allocated = gpu.alloc async [%start] () : memref<64xi32>
    %copied = gpu.memcpy async [%allocated] %on_device, %numbers : memref<64xi32>, memref<64xi32>
    gpu.wait [%copied]
    %any = memref.cast %on_device : memref<64xi32> to memref<*xi32>
    %map = nvgpu.tma.create.descriptor %any box[%c32] : memref<*xi32> -> !map
    gpu.launch_func @kernels::@show clusters in (%c2, %c1, %c1) blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%map : !map)
    return
  }
}
