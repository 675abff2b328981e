// With offloading off, one warning names the option, at the first loop that could have been a kernel.
// RUN: warpbound run %s --chip sm_90 --check --no-offload --args _,7 > out 2> said
// RUN: FileCheck %s < said
// RUN: not grep '^launch ' out
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 2>&1 > lowered.mlir | FileCheck %s
// RUN: test $(grep -c affine.for lowered.mlir) = 3
// With nothing to offload, the refusal still says why.
// RUN: sed '/^  affine.for %i = [06]/,+2d' %s > sequence.mlir
// RUN: not warpbound compile sequence.mlir --chip sm_90 2> said
// RUN: grep -c 'warning: this affine.for runs on the host, in sequence: an iteration may read' said
// RUN: grep -c 'error: there is no GPU code here' said

func.func @loops(%m: memref<100xi32>, %x: i32) {
  affine.for %i = 1 to 100 {
    %before = affine.load %m[%i - 1] : memref<100xi32>
    affine.store %before, %m[%i] : memref<100xi32>
  }
  // CHECK-NOT: warning
  // CHECK: [[@LINE+2]]:3: warning: this affine.for runs on the host, in sequence, since offloading is off: {{.*}}--offload
  // CHECK-NOT: warning:
  affine.for %i = 0 to 50 {
    affine.store %x, %m[%i] : memref<100xi32>
  }
  affine.for %i = 60 to 70 {
    affine.store %x, %m[%i] : memref<100xi32>
  }
  return
}
