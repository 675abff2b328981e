// The manifest asks for the alignment that a kernel relies on, wherever the promise is made.
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json > code.ptx
// RUN: python3 -c "import json; found = {f['name']: [b['alignment'] for b in f['buffers']] for f in json.load(open('launch.json'))['functions']}; \
// RUN:   assert found == {'in_loop': [16, 4], 'by_kernel': [16, 8, 4]}, found"
!m = memref<64xf32>

module attributes {gpu.container_module} {
  func.func @in_loop(%from: !m, %to: !m) {
    scf.forall (%t) in (64) {
      %aligned = memref.assume_alignment %from, 16 : !m
      %x = memref.load %aligned[%t] : !m
      memref.store %x, %to[%t] : !m
    } {mapping = [#gpu.thread<x>]}
    return
  }

  func.func @by_kernel(%declared: !m, %passed_on: !m, %to: !m) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%declared : !m, %passed_on : !m, %to : !m)
    return
  }

  gpu.module @kernels {
    gpu.func @add(%declared: !m {llvm.align = 16 : i64}, %passed_on: !m, %to: !m) kernel {
      %t = gpu.thread_id x
      %x = memref.load %declared[%t] : !m
      %y = func.call @read(%passed_on, %t) : (!m, index) -> f32
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %to[%t] : !m
      gpu.return
    }

    func.func private @read(%from: !m, %i: index) -> f32 {
      %aligned = memref.assume_alignment %from, 8 : !m
      %x = memref.load %aligned[%i] : !m
      return %x : f32
    }
  }
}
