// A grid that we choose stays within 65535 blocks along y on every chip. gfx12 cannot run more than 65536.
// RUN: for chip in gfx942 gfx1200; do
// RUN:   warpbound run %s --chip $chip --check --args =0 | FileCheck %s
// RUN: done
// RUN: warpbound compile %s --chip gfx1200 --grid 1,65536,1 -o code
// RUN: not warpbound compile %s --chip gfx1200 --grid 1,65537,1 -o code 2> error
// RUN: grep -q 'grid size y is 65537, above the limit of 65536' error

// CHECK: grid 1x65535x1
// CHECK: min 1, max 1
func.func @f(%out: memref<66000xi32>) {
  %one = arith.constant 1 : i32
  scf.forall (%i) in (66000) {
    memref.store %one, %out[%i] : memref<66000xi32>
  } {mapping = [#gpu.block<y>]}
  return
}
