// RUN: not warpbound compile %s --chip sm_90 2>&1 | FileCheck %s

// CHECK: error: each thread has its own copy of this buffer
func.func @f(%m: memref<64xi32>, %p: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx,%by,%bz) in (%gx=%c1,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%c64,%sy=%c1,%sz=%c1) {
    %a = memref.alloca() : memref<64xi32>
    %b = memref.alloca() : memref<64xi32>
    %s = arith.select %p, %a, %b : memref<64xi32>
    scf.forall (%i) in (64) { memref.store %one, %s[%i] : memref<64xi32> } {mapping = [#gpu.thread<x>]}
    %v = memref.load %s[%c0] : memref<64xi32>
    memref.store %v, %m[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}
