// A thread that exits keeps its stores, even those that the other threads go on to overwrite.
// RUN: for entry in portable own_op intrinsic in_callee; do
// RUN:   warpbound run %s --chip sm_90 --entry $entry --block 4 --args =0 | FileCheck %s
// RUN: done

// The same holds through a pointer that has no alias.
// RUN: sed 's/memref<4xi32>) kernel/memref<4xi32> {llvm.noalias}) kernel/' %s > no_alias.mlir
// RUN: warpbound compile no_alias.mlir --chip sm_90 --bare-pointers -o code
// RUN: test $(grep -c 'st.global.*, 7;' code) = 4

// CHECK: argument 0: 4xi32 [9, 7, 9, 7]
gpu.module @m {
  func.func private @leave_if(%condition: i1) attributes {no_inline} {
    scf.if %condition {
      simt.exit
    }
    return
  }

  gpu.func @portable(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    %early = arith.constant 7 : i32
    %late = arith.constant 9 : i32
    memref.store %early, %out[%t] : memref<4xi32>
    scf.if %odd {
      simt.exit
    }
    memref.store %late, %out[%t] : memref<4xi32>
    gpu.return
  }

  gpu.func @own_op(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    %early = arith.constant 7 : i32
    %late = arith.constant 9 : i32
    memref.store %early, %out[%t] : memref<4xi32>
    scf.if %odd {
      nvvm.exit
    }
    memref.store %late, %out[%t] : memref<4xi32>
    gpu.return
  }

  gpu.func @intrinsic(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    %early = arith.constant 7 : i32
    %late = arith.constant 9 : i32
    memref.store %early, %out[%t] : memref<4xi32>
    scf.if %odd {
      llvm.call_intrinsic "llvm.nvvm.exit"() : () -> ()
    }
    memref.store %late, %out[%t] : memref<4xi32>
    gpu.return
  }

  gpu.func @in_callee(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    %early = arith.constant 7 : i32
    %late = arith.constant 9 : i32
    memref.store %early, %out[%t] : memref<4xi32>
    func.call @leave_if(%odd) : (i1) -> ()
    memref.store %late, %out[%t] : memref<4xi32>
    gpu.return
  }
}
