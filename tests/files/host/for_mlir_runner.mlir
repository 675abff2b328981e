// A program for mlir-runner runs unchanged: tasks, tokens, registered and shared memory, and several device modules.
// RUN: warpbound run %s --chip sm_90 --check | FileCheck %s
// RUN: warpbound run %s --chip gfx942 --bare-pointers | FileCheck %s

module attributes {gpu.container_module} {
  gpu.module @first {
    gpu.func @count(%m: memref<4xi32>) kernel {
      %i = gpu.thread_id x
      %n = arith.index_cast %i : index to i32
      memref.store %n, %m[%i] : memref<4xi32>
      gpu.return
    }
  }

  gpu.module @second {
    gpu.func @add(%from: memref<4xi32>, %to: memref<4xi32>) kernel {
      %i = gpu.thread_id x
      %a = memref.load %from[%i] : memref<4xi32>
      %b = memref.load %to[%i] : memref<4xi32>
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %to[%i] : memref<4xi32>
      gpu.return
    }
  }

  func.func private @printMemrefI32(memref<*xi32>)
  func.func private @mgpuMemGetDeviceMemRef1dInt32(memref<?xi32>) -> memref<?xi32>

  func.func private @add_after(%before: !gpu.async.token, %from: memref<4xi32>, %to: memref<4xi32>) -> !gpu.async.token {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %after = gpu.launch_func async [%before] @second::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%from : memref<4xi32>, %to : memref<4xi32>)
    return %after : !gpu.async.token
  }

  async.func @filled(%value: i32) -> !async.value<memref<4xi32>> {
    %m = gpu.alloc host_shared () : memref<4xi32>
    linalg.fill ins(%value : i32) outs(%m : memref<4xi32>)
    async.return %m : memref<4xi32>
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %ten = arith.constant 10 : i32

    %made, %counted = async.execute -> !async.value<memref<4xi32>> {
      %m = gpu.alloc () : memref<4xi32>
      gpu.launch_func @first::@count blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1) args(%m : memref<4xi32>)
      async.yield %m : memref<4xi32>
    }
    %pending = async.call @filled(%ten) : (i32) -> !async.value<memref<4xi32>>
    %shared = async.await %pending : !async.value<memref<4xi32>>
    %added = async.execute [%made] (%counted as %m: !async.value<memref<4xi32>>) {
      %start = gpu.wait async
      %end = scf.for %turn = %c0 to %c3 step %c1 iter_args(%before = %start) -> !gpu.async.token {
        %after = func.call @add_after(%before, %m, %shared) : (!gpu.async.token, memref<4xi32>, memref<4xi32>) -> !gpu.async.token
        scf.yield %after : !gpu.async.token
      }
      gpu.wait [%end]
      async.yield
    }
    %group = async.create_group %c1 : !async.group
    %rank = async.add_to_group %added, %group : !async.token
    async.await_all %group
    // CHECK: ( 10, 13, 16, 19 )
    %all = vector.load %shared[%c0] : memref<4xi32>, vector<4xi32>
    vector.print %all : vector<4xi32>

    %host = memref.alloca() : memref<4xi32>
    %sized = memref.cast %host : memref<4xi32> to memref<?xi32>
    %unranked = memref.cast %host : memref<4xi32> to memref<*xi32>
    gpu.host_register %unranked : memref<*xi32>
    linalg.fill ins(%ten : i32) outs(%host : memref<4xi32>)
    %mapped = call @mgpuMemGetDeviceMemRef1dInt32(%sized) : (memref<?xi32>) -> memref<?xi32>
    %fixed = memref.cast %mapped : memref<?xi32> to memref<4xi32>
    gpu.launch_func @second::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%shared : memref<4xi32>, %fixed : memref<4xi32>)
    // CHECK-NEXT: Unranked Memref base@ = {{.*}} rank = 1 offset = 0 sizes = [4] strides = [1] data =
    // CHECK-NEXT: [20, 23, 26, 29]
    call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
    gpu.host_unregister %unranked : memref<*xi32>
    // CHECK-NEXT: done
    vector.print str "done\n"
    return
  }
}
