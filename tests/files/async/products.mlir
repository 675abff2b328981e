// `nvgpu.warpgroup.mma` on tiles that TMA has loaded, in each type and order, against a product on the host.
// A is M x K and B is K x N. `with` takes the type, M, N, K, the elements in 128 bytes, and which of them are transposed.
// RUN: with() { \
// RUN:   local a="$2x$4" at_a='i, %k' b="$3x$4" at_b='j, %k' flags='waitGroup = 0'; \
// RUN:   if [[ $6 == *A* ]]; then a="$4x$2" at_a='k, %i' flags+=', transposeA'; fi; \
// RUN:   if [[ $6 == *B* ]]; then b="$4x$3" at_b='k, %j' flags+=', transposeB'; fi; \
// RUN:   sed "s/@T/$1/g; s/@FACTOR/${1/f32/tf32}/; s/@M/$2/g; s/@N/$3/g; s/@K/$4/g; s/@PANEL/$5/g; s/@FLAGS/$flags/; s/@AT_A/$at_a/; s/@AT_B/$at_b/; \
// RUN:        s/@A_ROWS/${a%x*}/g; s/@A_COLUMNS/${a#*x}/g; s/@B_ROWS/${b%x*}/g; s/@B_COLUMNS/${b#*x}/g" %s > in.mlir; \
// RUN: }
// RUN: run() { with "$@"; warpbound run in.mlir --chip sm_90a --no-offload | FileCheck %s; }
// RUN: run f16 64 64 32 64 B
// RUN: run f16 128 128 128 64 B
// RUN: run bf16 128 24 128 64 -
// RUN: run f16 128 64 16 64 AB
// RUN: not warpbound compile in.mlir --chip sm_90 2>&1 | FileCheck %s --check-prefix=OLD
// RUN: run f32 64 8 40 32 -
// RUN: run f8E4M3FN 64 8 160 128 -
// CHECK: the product is right
// OLD: error: nvgpu.warpgroup.mma cannot be compiled for sm_90: {{.*}}sm_90a

!a = memref<@A_ROWSx@A_COLUMNSx@T>
!b = memref<@B_ROWSx@B_COLUMNSx@T>
!c = memref<@Mx@Nxf32>
// A factor's panels follow each other.
!panels_a = memref<2x@A_ROWSx@PANELx@T, 3>
!panels_b = memref<2x@B_ROWSx@PANELx@T, 3>
!panel_a = memref<@A_ROWSx@PANELx@T, strided<[@PANEL, 1], offset: ?>, 3>
!panel_b = memref<@B_ROWSx@PANELx@T, strided<[@PANEL, 1], offset: ?>, 3>
!map_a = !nvgpu.tensormap.descriptor<tensor = memref<@A_ROWSx@PANELx@T, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!map_b = !nvgpu.tensormap.descriptor<tensor = memref<@B_ROWSx@PANELx@T, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!left = !nvgpu.warpgroup.descriptor<tensor = memref<@Mx@Kx@FACTOR, 3>>
!right = !nvgpu.warpgroup.descriptor<tensor = memref<@Kx@Nx@FACTOR, 3>>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<@Mx@Nxf32>>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func private @multiply(%a: !a, %b: !b, %c: !c) {
  %even = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows_a = arith.constant @A_ROWS : index
  %rows_b = arith.constant @B_ROWS : index
  %panel = arith.constant @PANEL : index
  %any_a = memref.cast %a : !a to memref<*x@T>
  %any_b = memref.cast %b : !b to memref<*x@T>
  %map_a = nvgpu.tma.create.descriptor %any_a box[%rows_a, %panel] : memref<*x@T> -> !map_a
  %map_b = nvgpu.tma.create.descriptor %any_b box[%rows_b, %panel] : memref<*x@T> -> !map_b
  scf.forall (%block) in (1) {
    %panels_a = memref.alloc() : !panels_a
    %panels_b = memref.alloc() : !panels_b
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c2 : !barrier
    scf.for %n = %c0 to %c2 step %c1 {
      %column = arith.muli %n, %panel : index
      %of_a = memref.subview %panels_a[%n, 0, 0] [1, @A_ROWS, @PANEL] [1, 1, 1] : !panels_a to !panel_a
      %of_b = memref.subview %panels_b[%n, 0, 0] [1, @B_ROWS, @PANEL] [1, 1, 1] : !panels_b to !panel_b
      %bytes = affine.apply affine_map<() -> ((@A_ROWS + @B_ROWS) * 128)>()
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes : !barrier
      nvgpu.tma.async.load %map_a[%column, %c0], %full[%c0] to %of_a : !map_a, !barrier -> !panel_a
      nvgpu.tma.async.load %map_b[%column, %c0], %full[%c0] to %of_b : !map_b, !barrier -> !panel_b
    }
    scf.forall (%warpgroup) in (1) {
      nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c1 : !barrier
      %of_a = memref.subview %panels_a[%c0, 0, 0] [1, @A_ROWS, @PANEL] [1, 1, 1] : !panels_a to !panel_a
      %of_b = memref.subview %panels_b[%c0, 0, 0] [1, @B_ROWS, @PANEL] [1, 1, 1] : !panels_b to !panel_b
      %left = nvgpu.warpgroup.generate.descriptor %of_a, %map_a : !panel_a, !map_a -> !left
      %right = nvgpu.warpgroup.generate.descriptor %of_b, %map_b : !panel_b, !map_b -> !right
      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
      %sums = nvgpu.warpgroup.mma %left, %right, %zeros {@FLAGS} : !left, !right, !sums -> !sums
      nvgpu.warpgroup.mma.store %sums, %c : !sums to !c
    } {mapping = [#gpu.warpgroup<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// Small whole numbers, so that every sum is exact.
func.func private @number(%outer: index, %k: index, %seed: index) -> i32 {
  %n = affine.apply affine_map<(i, k, seed) -> ((i * 1237 + k * 389 + seed) mod 2003 mod 17 - 8)>(%outer, %k, %seed)
  %whole = arith.index_cast %n : index to i32
  return %whole : i32
}

func.func @main() {
  %zero = arith.constant 0 : i32
  %of_a = arith.constant 1 : index
  %of_b = arith.constant 500 : index
  %a = memref.alloc() : !a
  %b = memref.alloc() : !b
  %c = memref.alloc() : !c
  affine.for %k = 0 to @K {
    affine.for %i = 0 to @M {
      %n = func.call @number(%i, %k, %of_a) : (index, index, index) -> i32
      %x = arith.sitofp %n : i32 to @T
      affine.store %x, %a[%@AT_A] : !a
    }
    affine.for %j = 0 to @N {
      %n = func.call @number(%j, %k, %of_b) : (index, index, index) -> i32
      %x = arith.sitofp %n : i32 to @T
      affine.store %x, %b[%@AT_B] : !b
    }
  }
  call @multiply(%a, %b, %c) : (!a, !b, !c) -> ()
  affine.for %i = 0 to @M {
    affine.for %j = 0 to @N {
      %sum = affine.for %k = 0 to @K iter_args(%so_far = %zero) -> i32 {
        %x = func.call @number(%i, %k, %of_a) : (index, index, index) -> i32
        %y = func.call @number(%j, %k, %of_b) : (index, index, index) -> i32
        %term = arith.muli %x, %y : i32
        %next = arith.addi %so_far, %term : i32
        affine.yield %next : i32
      }
      %want = arith.sitofp %sum : i32 to f32
      %got = affine.load %c[%i, %j] : !c
      %is_same = arith.cmpf oeq, %got, %want : f32
      cf.assert %is_same, "the product is wrong"
    }
  }
  vector.print str "the product is right\n"
  return
}
