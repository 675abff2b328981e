// Launches that CUDA runs only after an opt-in.
module attributes {gpu.container_module} {

gpu.module @kernels {
  func.func @fibonacci(%n: i32) -> i32 {
    %one = arith.constant 1 : i32
    %is_small = arith.cmpi ule, %n, %one : i32
    %result = scf.if %is_small -> i32 {
      scf.yield %n : i32
    } else {
      %m = arith.subi %n, %one : i32
      %k = arith.subi %m, %one : i32
      %a = func.call @fibonacci(%m) : (i32) -> i32
      %b = func.call @fibonacci(%k) : (i32) -> i32
      %sum = arith.addi %a, %b : i32
      scf.yield %sum : i32
    }
    return %result : i32
  }
  gpu.func @recursive(%x: memref<i32>) kernel {
    %n = memref.load %x[] : memref<i32>
    %f = func.call @fibonacci(%n) : (i32) -> i32
    memref.store %f, %x[] : memref<i32>
    gpu.return
  }
}

func.func @launch(%x: memref<i32>, %cluster: index, %shared: i32) {
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  gpu.launch_func @kernels::@recursive clusters in (%cluster, %c1, %c1) blocks in (%c16, %c1, %c1) threads in (%c1, %c1, %c1)
    dynamic_shared_memory_size %shared args(%x : memref<i32>)
  return
}

}
