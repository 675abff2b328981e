// Coalescing. 256 threads read 4 bytes each, as 8 warps of 32 lanes or 4 of 64.
// RUN: warpbound run %s --chip sm_90 --profile --check | FileCheck %s --check-prefixes=CHECK,NV
// RUN: warpbound run %s --chip gfx90a --profile | FileCheck %s --check-prefixes=CHECK,MI200
// RUN: warpbound run %s --chip gfx942 --profile --fast | FileCheck %s --check-prefixes=CHECK,MI300
// RUN: warpbound run %s --chip gfx1100 --profile | FileCheck %s --check-prefixes=CHECK,RDNA
// RUN: warpbound run %s --chip sm_90 | FileCheck %s --check-prefix=OFF
// RUN: (warpbound run %s --chip sm_90 --profile --device cuda 2>&1 || true) | FileCheck %s --check-prefix=GPU

// NV: profile: warps of 32 lanes, sectors of 32 bytes, 32 banks
// MI200: profile: warps of 64 lanes, sectors of 64 bytes, 32 banks
// MI300: profile: warps of 64 lanes, sectors of 128 bytes, 32 banks
// RDNA: profile: warps of 32 lanes, sectors of 128 bytes, 32 banks
// CHECK: line instructions idle divergent access bytes requests sectors passes fewest
// OFF-NOT: requests
// GPU: --profile is counted by the simulator
!buffer = memref<16384xf32>

func.func @strides(%a: !buffer, %b: !buffer, %c: !buffer, %d: !buffer, %e: !buffer, %out: !buffer) {
  scf.forall (%block) in (2) {
    scf.forall (%thread) in (128) {
      %i = affine.apply affine_map<(block, thread) -> (block * 128 + thread)>(%block, %thread)
      // Neighbours fill 1,024 bytes of sectors.
      // NV: {{^ *}}[[#@LINE+4]] {{.*}} global load 4 8 32 32
      // MI200: {{^ *}}[[#@LINE+3]] {{.*}} global load 4 4 16 16
      // MI300: {{^ *}}[[#@LINE+2]] {{.*}} global load 4 4 8 8
      // RDNA: {{^ *}}[[#@LINE+1]] {{.*}} global load 4 8 8 8
      %next = memref.load %a[%i] : !buffer
      %at_shifted = affine.apply affine_map<(i) -> (i + 1)>(%i)
      // Each warp spills into one more sector.
      // NV: {{^ *}}[[#@LINE+4]] {{.*}} global load 4 8 40 32
      // MI200: {{^ *}}[[#@LINE+3]] {{.*}} global load 4 4 20 16
      // MI300: {{^ *}}[[#@LINE+2]] {{.*}} global load 4 4 12 8
      // RDNA: {{^ *}}[[#@LINE+1]] {{.*}} global load 4 8 16 8
      %shifted = memref.load %b[%at_shifted] : !buffer
      %at_second = affine.apply affine_map<(i) -> (i * 2)>(%i)
      // Half of each sector is used.
      // NV: {{^ *}}[[#@LINE+4]] {{.*}} global load 4 8 64 32
      // MI200: {{^ *}}[[#@LINE+3]] {{.*}} global load 4 4 32 16
      // MI300: {{^ *}}[[#@LINE+2]] {{.*}} global load 4 4 16 8
      // RDNA: {{^ *}}[[#@LINE+1]] {{.*}} global load 4 8 16 8
      %second = memref.load %c[%at_second] : !buffer
      %at_far = affine.apply affine_map<(i) -> (i * 64)>(%i)
      // Each thread has a sector to itself.
      // NV: {{^ *}}[[#FAR:@LINE+4]] {{.*}} global load 4 8 256 32
      // MI200: {{^ *}}[[#FAR:@LINE+3]] {{.*}} global load 4 4 256 16
      // MI300: {{^ *}}[[#FAR:@LINE+2]] {{.*}} global load 4 4 256 8
      // RDNA: {{^ *}}[[#FAR:@LINE+1]] {{.*}} global load 4 8 256 8
      %far = memref.load %d[%at_far] : !buffer
      %at_same = affine.apply affine_map<(i) -> (i floordiv 32)>(%i)
      // The lanes of a warp share one or two words.
      // NV: {{^ *}}[[#@LINE+4]] {{.*}} global load 4 8 8 8
      // MI200: {{^ *}}[[#@LINE+3]] {{.*}} global load 4 4 4 4
      // MI300: {{^ *}}[[#@LINE+2]] {{.*}} global load 4 4 4 4
      // RDNA: {{^ *}}[[#@LINE+1]] {{.*}} global load 4 8 8 8
      %same = memref.load %e[%at_same] : !buffer
      %0 = arith.addf %next, %shifted : f32
      %1 = arith.addf %0, %second : f32
      %2 = arith.addf %1, %far : f32
      %3 = arith.addf %2, %same : f32
      memref.store %3, %out[%i] : !buffer
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
// NV: all {{[0-9]+}} 0% 48 432 0
// CHECK: worst line: {{.*}}strides.mlir:[[#FAR]] in strides_kernel: uncoalesced accesses, 256 sectors where
