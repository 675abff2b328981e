// Stock's transform makes one mma.sync of a matmul on registered host memory: of f16, and of f32 as tf32.
// RUN: warpbound-opt %s --transform-interpreter | tee half.mlir | grep -c 'nvgpu.mma.sync.*16, 8, 16'
// RUN: warpbound run half.mlir --chip sm_80 | grep -c '^launch '
// RUN: sed -e '/^!number/s/f16/f32/' -e '/^![ab] /s/16x16x/16x4x/' -e '/^!b /s/16x8x/4x8x/' %s > single.mlir
// RUN: warpbound-opt single.mlir --wb-transform-interpreter | tee tf32.mlir | grep -c tf32Enabled
// RUN: warpbound run tf32.mlir --chip sm_80 | grep -c '^launch '

!number = f16
!a = memref<16x16x!number>
!b = memref<16x8x!number>
!c = memref<16x8x!number>
!any = memref<?x?x!number>

func.func private @entry(%i: index, %j: index, %seed: index) -> !number {
  %n = affine.apply affine_map<(i, j, s) -> ((i * 41 + j * 59 + s) mod 71 mod 7 - 3)>(%i, %j, %seed)
  %whole = arith.index_cast %n : index to i32
  %value = arith.sitofp %whole : i32 to !number
  return %value : !number
}

func.func private @fill(%matrix: !any, %seed: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %matrix, %c0 : !any
  %columns = memref.dim %matrix, %c1 : !any
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %value = func.call @entry(%i, %j, %seed) : (index, index, index) -> !number
      memref.store %value, %matrix[%i, %j] : !any
    }
  }
  %unranked = memref.cast %matrix : !any to memref<*x!number>
  gpu.host_register %unranked : memref<*x!number>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = memref.alloc() : !a
  %b = memref.alloc() : !b
  %c = memref.alloc() : !c
  %any_a = memref.cast %a : !a to !any
  %any_b = memref.cast %b : !b to !any
  %any_c = memref.cast %c : !c to !any
  call @fill(%any_a, %c0) : (!any, index) -> ()
  call @fill(%any_b, %c8) : (!any, index) -> ()
  call @fill(%any_c, %c16) : (!any, index) -> ()

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
    gpu.terminator
  }

  %depth = memref.dim %a, %c1 : !a
  scf.for %i = %c0 to %c16 step %c1 {
    scf.for %j = %c0 to %c8 step %c1 {
      %first = func.call @entry(%i, %j, %c16) : (index, index, index) -> !number
      %want = scf.for %k = %c0 to %depth step %c1 iter_args(%partial = %first) -> !number {
        %x = memref.load %a[%i, %k] : !a
        %y = memref.load %b[%k, %j] : !b
        %product = arith.mulf %x, %y : !number
        %next = arith.addf %partial, %product : !number
        scf.yield %next : !number
      }
      %got = memref.load %c[%i, %j] : !c
      %is_right = arith.cmpf oeq, %got, %want : !number
      cf.assert %is_right, "the product is wrong"
    }
  }
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.nvgpu.rewrite_matmul_as_mma_sync %matmul : (!transform.any_op) -> ()
    transform.yield
  }
}
