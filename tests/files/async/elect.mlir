// `elect` picks one lane of its mask, all of which must reach it.
// RUN: run() { warpbound run %s --chip sm_90 --block 64 --args 2=0,$1 2>&1; }
// RUN: run 32,0xffffffff | FileCheck %s
// RUN: run 8,0xff | FileCheck %s
// RUN: { run 8,0xffff && exit 1 || test $? = 1; } | FileCheck %s --check-prefix=ABSENT
// RUN: not warpbound compile %s --chip sm_80 2>&1 | FileCheck %s --check-prefix=OLD
// CHECK: argument 0: 2xi32 [1, 1]

gpu.module @kernels {
  gpu.func @count(%elected: memref<2xi32>, %lanes: index, %mask: i32) kernel {
    %lane = gpu.lane_id
    %warp = gpu.subgroup_id : index
    %takes_part = arith.cmpi ult, %lane, %lanes : index
    scf.if %takes_part {
      // ABSENT: elect.mlir:[[@LINE+2]]:{{.*}} error: deadlock among the lanes of mask 0xffff
      // OLD: elect.mlir:[[@LINE+1]]:{{.*}} error: {{.*}}sm_90
      %is_elected = nvvm.elect.sync %mask -> i1
      %count = arith.extui %is_elected : i1 to i32
      %before = memref.atomic_rmw addi %count, %elected[%warp] : (i32, memref<2xi32>) -> i32
    }
    gpu.barrier
    gpu.return
  }
}
