// RUN: for chip in sm_90 gfx1250; do warpbound run %s --chip $chip | FileCheck %s; done
// RUN: warpbound compile %s --chip gfx1250 | grep -c cluster_dims

// CHECK: [2, 3, 2, 3]
module attributes {gpu.container_module} {
  gpu.module @m {
    gpu.func @k(%arg0: memref<4xindex>) kernel attributes {known_cluster_size = array<i32: 2, 1, 1>} {
      %block_id_x = gpu.block_id  x
      %cluster_dim_blocks_x = gpu.cluster_dim_blocks  x
      %cluster_block_id_x = gpu.cluster_block_id  x
      %0 = arith.addi %cluster_dim_blocks_x, %cluster_block_id_x : index
      memref.store %0, %arg0[%block_id_x] : memref<4xindex>
      gpu.return
    }
  }
  func.func @main(%arg0: memref<4xindex>) {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    gpu.launch_func  @m::@k blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)  args(%arg0 : memref<4xindex>)
    return
  }
}
