// RUN: warpbound compile %s --chip gfx942 --emit llvm --code-object-version 4 | FileCheck %s --check-prefix=PACKET
// RUN: warpbound compile %s --chip gfx942 --emit llvm --code-object-version 5 | FileCheck %s --check-prefix=IMPLICIT

// The last block may be short, so its size is no constant, and the count of blocks rounds up.
// PACKET: dispatch.ptr
// PACKET-DAG: llvm.umin.i32
// PACKET-DAG: add {{.*}}, -1
// PACKET: "amdhsa_code_object_version", i32 400
// IMPLICIT: implicitarg.ptr
// IMPLICIT-DAG: i64 18
// IMPLICIT-DAG: select
// IMPLICIT: "amdgpu-flat-work-group-size"="1,64"
// IMPLICIT: "amdhsa_code_object_version", i32 500
gpu.module @m {
  gpu.func @k(%a: memref<index>, %b: memref<index>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, rocdl.uniform_work_group_size = false} {
    %size = gpu.block_dim x
    %count = gpu.grid_dim x
    memref.store %size, %a[] : memref<index>
    memref.store %count, %b[] : memref<index>
    gpu.return
  }
}
