// LLVM must not copy inline PTX that a warp runs together into both arms of a branch on which the lanes differ.
// RUN: warpbound compile %s --chip sm_90a > out.ptx
// RUN: grep -c wgmma.mma_async out.ptx | grep -x 1
// RUN: grep -c bar.arrive out.ptx | grep -x 1

!floats = !llvm.struct<(f32, f32, f32, f32)>

gpu.module @kernels {
  gpu.func @between_branches(%before: memref<128xf32>, %after: memref<128xf32>, %factor: i64) kernel {
    %c16 = arith.constant 16 : index
    %one = arith.constant 1.0 : f32
    %id = arith.constant 1 : i32
    %threads = arith.constant 128 : i32
    %zeros = llvm.mlir.zero : !floats
    %t = gpu.thread_id x
    %is_low = arith.cmpi ult, %t, %c16 : index
    scf.if %is_low {
      memref.store %one, %before[%t] : memref<128xf32>
    }
    %sums = nvvm.wgmma.mma_async %factor, %factor, %zeros, #nvvm.shape<m = 64, n = 8, k = 16>,
        D [<f32>, <one>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : !floats -> !floats
    scf.if %is_low {
      memref.store %one, %after[%t] : memref<128xf32>
    }
    nvvm.barrier.arrive id = %id number_of_threads = %threads
    scf.if %is_low {
      memref.store %one, %before[%t] : memref<128xf32>
    }
    gpu.return
  }
}
