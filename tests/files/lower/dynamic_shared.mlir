// RUN: warpbound compile %s --chip sm_90 | FileCheck %s
// RUN: warpbound compile %s --chip gfx942 | FileCheck %s --check-prefix=AMD
// RUN: warpbound run %s --chip sm_90

// The dynamic part starts after the 65 static bytes, at a multiple of 16.
// CHECK: .extern .shared .align 16 .b8 {{.*}}[];
// AMD: .group_segment_fixed_size: 80
func.func @main(%arg0: memref<64xf32>, %arg1: memref<64xi8>) {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c64 = arith.constant 64 : index
  %c256_i32 = arith.constant 256 : i32
  gpu.launch blocks(%arg2, %arg3, %arg4) in (%arg8 = %c1, %arg9 = %c1, %arg10 = %c1) threads(%arg5, %arg6, %arg7) in (%arg11 = %c64, %arg12 = %c1, %arg13 = %c1) dynamic_shared_memory_size %c256_i32 workgroup(%arg14 : memref<65xi8, #gpu.address_space<workgroup>>) {
    %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %view = memref.view %0[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<64xf32, #gpu.address_space<workgroup>>
    %1 = memref.load %arg0[%arg5] : memref<64xf32>
    %2 = memref.load %arg1[%arg5] : memref<64xi8>
    memref.store %1, %view[%arg5] : memref<64xf32, #gpu.address_space<workgroup>>
    memref.store %2, %arg14[%arg5] : memref<65xi8, #gpu.address_space<workgroup>>
    gpu.barrier
    %3 = arith.xori %arg5, %c1 : index
    %4 = memref.load %view[%3] : memref<64xf32, #gpu.address_space<workgroup>>
    %5 = memref.load %arg14[%3] : memref<65xi8, #gpu.address_space<workgroup>>
    memref.store %4, %arg0[%arg5] : memref<64xf32>
    memref.store %5, %arg1[%arg5] : memref<64xi8>
    gpu.terminator
  }
  return
}
