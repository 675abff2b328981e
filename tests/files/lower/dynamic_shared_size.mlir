// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// CHECK: error: the size of dynamic shared memory cannot be read
func.func @main(%arg0: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256_i32 = arith.constant 256 : i32
  gpu.launch blocks(%arg1, %arg2, %arg3) in (%arg7 = %c1, %arg8 = %c1, %arg9 = %c1) threads(%arg4, %arg5, %arg6) in (%arg10 = %c64, %arg11 = %c1, %arg12 = %c1) dynamic_shared_memory_size %c256_i32 {
    %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %c0_0 = arith.constant 0 : index
    %dim = memref.dim %0, %c0_0 : memref<?xi8, #gpu.address_space<workgroup>>
    %1 = arith.index_cast %dim : index to i32
    %2 = arith.sitofp %1 : i32 to f32
    %view = memref.view %0[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<64xf32, #gpu.address_space<workgroup>>
    %3 = memref.load %arg0[%arg4] : memref<64xf32>
    memref.store %3, %view[%arg4] : memref<64xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %4 = arith.xori %arg4, %c1 : index
    %5 = memref.load %view[%4] : memref<64xf32, #gpu.address_space<workgroup>>
    %6 = gpu.all_reduce  add %5 uniform {
    } : (f32) -> f32
    %7 = memref.load %view[%arg4] : memref<64xf32, #gpu.address_space<workgroup>>
    %8 = arith.addf %6, %7 : f32
    memref.store %2, %arg0[%arg4] : memref<64xf32>
    gpu.terminator
  }
  return
}
