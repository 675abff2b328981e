// RUN: warpbound explain %s --chip sm_90 --svg picture.svg | FileCheck %s
// RUN: grep -q '&lt;b&gt;&amp;' picture.svg; not grep -q '<b>' picture.svg
// RUN: warpbound explain %s --chip sm_90 --json | grep -c '"idle_threads": 44'
// RUN: warpbound --version | grep -c '^warpbound [0-9]'; warpbound-opt --version > version; grep -q '^warpbound-opt [0-9]' version
// RUN: warpbound completions bash > script; grep -q explain script; grep -q gfx942 script; warpbound-opt --show-dialects | grep -c simt

// CHECK: kernel <b>&\u{1b}_kernel
// CHECK: block 64 x 1 x 1: the smallest
// CHECK: gpu.thread_id x: 0 to 63
// CHECK: 44 threads idle
// CHECK: block barrier {{.*}}: read after write
// CHECK: shared memory: 256 bytes
// CHECK: memref.store: it depends on an argument
func.func @"<b>&\1B"(%m: memref<?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  scf.forall (%b) in (2) {
    %tile = memref.alloc() : memref<64xi32>
    scf.forall (%t) in (64) {
      memref.store %one, %tile[%t] : memref<64xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%t) in (20) {
      %v = memref.load %tile[%c0] : memref<64xi32>
      memref.store %v, %m[%n] : memref<?xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}
