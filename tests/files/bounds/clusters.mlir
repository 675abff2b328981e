// RUN: warpbound compile %s --chip sm_90 --emit mlir | FileCheck %s
// RUN: warpbound compile %s --chip gfx1250 > /dev/null
// RUN: not warpbound compile %s --chip sm_80 2>&1 | grep -c "needs clusters" | grep -cx 4

// CHECK: nvvm.cluster_dim = array<i32: 2, 1, 1>
// CHECK-DAG: sreg.clusterid.x range <i32, 0, 4>
// CHECK-DAG: sreg.cluster.ctaid.x range <i32, 0, 2>
// CHECK-NOT: nctaid
gpu.module @m {
  gpu.func @k(%m: memref<4xindex>) kernel attributes {known_grid_size = array<i32: 8, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %id = gpu.cluster_id x
    %count = gpu.cluster_dim x
    %place = gpu.cluster_block_id x
    %size = gpu.cluster_dim_blocks x
    %sum = arith.addi %count, %size : index
    %value = arith.addi %sum, %place : index
    memref.store %value, %m[%id] : memref<4xindex>
    gpu.return
  }
}
