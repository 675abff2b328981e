// `cp.async`: its groups, its zeros, and what must not happen while it is in flight.
// RUN: run() { warpbound run %s --chip sm_80 --block 64 --entry $1 --args $2 "${@:3}" 2>&1; }
// RUN: fault() { run "$@" && return 1 || test $? = 1; }
// RUN: run groups _,0 --check
// RUN: run groups _,0 --fast
// RUN: run zeros _ --check
// RUN: fault groups _,1 | FileCheck %s --check-prefix=LATER-GROUP
// RUN: fault groups _,2 | FileCheck %s --check-prefix=NO-BARRIER
// RUN: fault groups _,3 | FileCheck %s --check-prefix=TARGET
// RUN: fault groups _,4 | FileCheck %s --check-prefix=SOURCE
// RUN: fault groups _,5 | FileCheck %s --check-prefix=NO-GROUP
// RUN: run misaligned _,4
// RUN: fault misaligned _,2 | FileCheck %s --check-prefix=MISALIGNED
// RUN: not warpbound compile %s --chip sm_75 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: error: {{.*}}sm_80

!rows = memref<64x4xi32>
!tile = memref<64x4xi32, 3>

gpu.module @kernels {
  func.func private @expect(%tile: !tile, %a: !rows, %row: index) {
    %c0 = arith.constant 0 : index
    // LATER-GROUP: copies.mlir:[[@LINE+3]]:{{.*}} error: read {{.*}} asynchronous copy {{.*}} may still be writing: no thread has waited for it
    // NO-BARRIER: copies.mlir:[[@LINE+2]]:{{.*}} error: read {{.*}} may still be writing
    // NO-GROUP: copies.mlir:[[@LINE+1]]:{{.*}} error: read {{.*}} no thread has waited for it
    %got = vector.load %tile[%row, %c0] : !tile, vector<4xi32>
    %want = vector.load %a[%row, %c0] : !rows, vector<4xi32>
    %same = arith.cmpi eq, %got, %want : vector<4xi32>
    %all = vector.reduction <and>, %same : vector<4xi1> into i1
    cf.assert %all, "the copy is wrong"
    return
  }

  gpu.func @groups(%a: !rows, %fault: index) kernel {
    %c0 = arith.constant 0 : index
    %c7 = arith.constant 777 : i32
    %t = gpu.thread_id x
    %other = affine.apply affine_map<(t) -> (t floordiv 2)>(%t)
    %early = memref.alloc() {alignment = 16} : !tile
    %late = memref.alloc() {alignment = 16} : !tile
    %copy = nvgpu.device_async_copy %a[%t, %c0], %early[%t, %c0], 4 : !rows to !tile
    %first = nvgpu.device_async_create_group %copy
    %more = nvgpu.device_async_copy %a[%t, %c0], %late[%t, %c0], 4 {bypassL1} : !rows to !tile
    scf.index_switch %fault
    case 5 {
      nvgpu.device_async_wait %first
      func.call @expect(%late, %a, %t) : (!tile, !rows, index) -> ()
      scf.yield
    }
    default {}
    %second = nvgpu.device_async_create_group %more
    nvgpu.device_async_wait %first {numGroups = 1 : i32}
    func.call @expect(%early, %a, %t) : (!tile, !rows, index) -> ()
    scf.index_switch %fault
    case 1 {
      func.call @expect(%late, %a, %t) : (!tile, !rows, index) -> ()
      scf.yield
    }
    case 2 {
      func.call @expect(%early, %a, %other) : (!tile, !rows, index) -> ()
      scf.yield
    }
    case 3 {
      // TARGET: copies.mlir:[[@LINE+1]]:{{.*}} error: write {{.*}} may still be writing
      memref.store %c7, %late[%t, %c0] : !tile
      scf.yield
    }
    case 4 {
      // SOURCE: copies.mlir:[[@LINE+1]]:{{.*}} error: write {{.*}} argument 0, {{.*}} may still be reading
      memref.store %c7, %a[%t, %c0] : !rows
      scf.yield
    }
    default {}
    nvgpu.device_async_wait %second
    gpu.barrier
    func.call @expect(%early, %a, %other) : (!tile, !rows, index) -> ()
    func.call @expect(%late, %a, %other) : (!tile, !rows, index) -> ()
    gpu.return
  }

  // Thread t reads t mod 5 elements, over a row of ones.
  gpu.func @zeros(%a: !rows) kernel {
    %c0 = arith.constant 0 : index
    %zeros = arith.constant dense<0> : vector<4xi32>
    %ones = arith.constant dense<1> : vector<4xi32>
    %t = gpu.thread_id x
    %count = affine.apply affine_map<(t) -> (t mod 5)>(%t)
    %tile = memref.alloc() {alignment = 16} : !tile
    vector.store %ones, %tile[%t, %c0] : !tile, vector<4xi32>
    %copy = nvgpu.device_async_copy %a[%t, %c0], %tile[%t, %c0], 4, %count : !rows to !tile
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    %is_read = vector.create_mask %count : vector<4xi1>
    %row = vector.load %a[%t, %c0] : !rows, vector<4xi32>
    %want = arith.select %is_read, %row, %zeros : vector<4xi1>, vector<4xi32>
    vector.store %want, %a[%t, %c0] : !rows, vector<4xi32>
    func.call @expect(%tile, %a, %t) : (!tile, !rows, index) -> ()
    gpu.return
  }

  gpu.func @misaligned(%a: memref<64x8xi32>, %column: index) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %tile = memref.alloc() {alignment = 16} : !tile
    // MISALIGNED: copies.mlir:[[@LINE+1]]:{{.*}} error: misaligned
    %copy = nvgpu.device_async_copy %a[%t, %column], %tile[%t, %c0], 4 : memref<64x8xi32> to !tile
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.return
  }
}
