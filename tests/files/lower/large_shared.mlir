// Shared buffers that pass 48 KiB lie in dynamic shared memory, which their launches provide.
// RUN: for chip in sm_80 sm_90; do
// RUN:   warpbound run %s --chip $chip --entry mapped --args =0 | FileCheck %s --check-prefix=MAPPED
// RUN:   warpbound run %s --chip $chip --entry by_hand --args =0,=0,256 | FileCheck %s --check-prefix=HAND
// RUN: done
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json | FileCheck %s --implicit-check-not=__wb_shared
// RUN: FileCheck %s --check-prefix=MANIFEST < launch.json
// RUN: not warpbound compile %s --chip sm_60 2>&1 | FileCheck %s --check-prefix=OLD

// Lowering the result again changes no size.
// RUN: warpbound compile %s --chip sm_90 --emit mlir > lowered.mlir
// RUN: warpbound compile lowered.mlir --chip sm_90 --manifest again.json > /dev/null
// RUN: FileCheck %s --check-prefix=MANIFEST < again.json

// CHECK: .extern .shared .align 16 .b8 __wb_arena_16[];
// OLD: large_shared.mlir:{{.*}} error: the kernel needs 65536 bytes of shared memory, above the limit of 49152

!tile = memref<16384xi32, 3>
!half = memref<8192xi32, 3>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!own = memref<64xi32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  // MAPPED: argument 0: 16384xi32 [16383, 16382, 16381,
  // MANIFEST: "name": "mapped_kernel"
  // MANIFEST: "shared_bytes": 0,
  // MANIFEST-NEXT: "arena_bytes": 65536,
  // MANIFEST: "dynamic_shared_bytes": 65536,
  func.func @mapped(%out: memref<16384xi32>) {
    scf.forall (%b) in (1) {
      %tile = memref.alloc() : memref<16384xi32>
      scf.forall (%t) in (16384) {
        %x = arith.index_cast %t : index to i32
        memref.store %x, %tile[%t] : memref<16384xi32>
      } {mapping = [#gpu.thread<x>]}
      scf.forall (%t) in (16384) {
        %from = affine.apply affine_map<(t) -> (16383 - t)>(%t)
        %x = memref.load %tile[%from] : memref<16384xi32>
        memref.store %x, %out[%t] : memref<16384xi32>
      } {mapping = [#gpu.thread<x>]}
    } {mapping = [#gpu.block<x>]}
    return
  }

  // A large and a small kernel call a function that has a buffer, and that uses dynamic memory too.
  gpu.module @kernels {
    memref.global "private" @common : !half = uninitialized

    func.func private @exchange(%x: i32) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %hundred = arith.constant 100 : i32
      %t = gpu.thread_id x
      %other = arith.xori %t, %c1 : index
      %common = memref.get_global @common : !half
      %bytes = gpu.dynamic_shared_memory : !bytes
      %own = memref.view %bytes[%c0][] : !bytes to !own
      %scaled = arith.muli %x, %hundred : i32
      memref.store %x, %common[%t] : !half
      memref.store %scaled, %own[%t] : !own
      gpu.barrier
      %a = memref.load %common[%other] : !half
      %b = memref.load %own[%other] : !own
      %sum = arith.addi %a, %b : i32
      return %sum : i32
    }

    // MANIFEST: "name": "large"
    // MANIFEST: "arena_bytes": 98304,
    // MANIFEST: "dynamic_shared_bytes": {
    // MANIFEST-NEXT: "kind": "apply",
    // MANIFEST: "right": 98304
    gpu.func @large(%out: memref<64xi32>) workgroup(%tile: !tile) kernel {
      %t = gpu.thread_id x
      %x = arith.index_cast %t : index to i32
      %big = arith.constant 10000 : i32
      memref.store %big, %tile[%t] : !tile
      %a = func.call @exchange(%x) : (i32) -> i32
      %b = memref.load %tile[%t] : !tile
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %out[%t] : memref<64xi32>
      gpu.return
    }

    gpu.func @small(%out: memref<64xi32>) kernel {
      %t = gpu.thread_id x
      %x = arith.index_cast %t : index to i32
      %a = func.call @exchange(%x) : (i32) -> i32
      memref.store %a, %out[%t] : memref<64xi32>
      gpu.return
    }
  }

  // HAND: argument 0: 64xi32 [10101, 10000, 10303, 10202,
  // HAND: argument 1: 64xi32 [101, 0, 303, 202,
  func.func @by_hand(%first: memref<64xi32>, %second: memref<64xi32>, %bytes: i32) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @kernels::@large blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%first : memref<64xi32>)
    gpu.launch_func @kernels::@small blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%second : memref<64xi32>)
    return
  }
}
