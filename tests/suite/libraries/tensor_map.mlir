// Stores a tile through the map of a view, whose number of rows is known only at run time.
!tile = memref<8x32xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = l2promo_64b, oob = zero, interleave = none>
!view = memref<?x40xi32, strided<[48, 1], offset: 52>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @through_map(%map: !map) workgroup(%tile: !tile) kernel {
      %c0 = arith.constant 0 : index
      nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
      gpu.return
    }
  }

  func.func @twice(%matrix: memref<20x48xi32>, %rows: index) {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %view = memref.subview %matrix[1, 4] [%rows, 40] [1, 1] : memref<20x48xi32> to !view
    %any = memref.cast %view : !view to memref<*xi32>
    %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xi32> -> !map
    gpu.launch_func @kernels::@through_map blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%map : !map)
    gpu.launch_func @kernels::@through_map blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%map : !map)
    return
  }
}
