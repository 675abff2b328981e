// A fault points into the source where there is debug info, and else into the text of the IR.
// RUN: . %S/clang.sh
// RUN: all() {
// RUN:   refused warpbound run k.ll --entry racy --block 128 --args 128xi32=0
// RUN:   refused warpbound run k.ll --entry overrun --block 8 --args 8xi32=0
// RUN:   refused warpbound run k.ll --entry divergent --block 128 --args 128xi32=0
// RUN:   refused warpbound run k.ll --entry assembly --block 1 --args 1xi32=0
// RUN:   warpbound compile k.ll
// RUN: }
// RUN: for chip in sm_80 gfx1100; do
// RUN:   for level in -O0 -O3; do device_ir %s $chip $level -g; all | FileCheck %s; done
// RUN:   device_ir %s $chip -O3
// RUN:   line=$(refused warpbound run k.ll --entry overrun --block 8 --args 8xi32=0 | sed -n 's/^k.ll:\([0-9]*\):3: error: .*/\1/p')
// RUN:   sed -n "${line}p" k.ll | grep -c 'store i32 77'
// RUN: done
#include "device.h"

KERNEL racy(int *out) {
  __shared__ int tile[128];
  tile[thread()] = thread();
  // CHECK-DAG: faults.cu:[[@LINE-1]]:{{[0-9]+}}:
  // CHECK-DAG: faults.cu:[[@LINE+1]]:{{[0-9]+}}:
  out[thread()] = tile[127 - thread()];
}

static __device__ void put(int *out, unsigned index) {
  // CHECK: faults.cu:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}}bounds
  out[index + 1] = 77;
}
KERNEL overrun(int *out) { put(out, thread()); }

// CHECK: error: {{.*}}barrier
KERNEL divergent(int *out) {
  if (thread() < 64) {
    meet();
    out[thread()] = 1;
  } else {
    out[thread()] = 2;
    meet();
  }
}

// Assembly that the simulator does not know is refused there, and stays in the code.
KERNEL assembly(int *out) {
#ifdef __AMDGCN__
  asm volatile("v_bfrev_b32 %0, %1" : "=v"(*out) : "v"(12345));
#else
  asm volatile("brev.b32 %0, %1;" : "=r"(*out) : "r"(12345));
#endif
  // CHECK: faults.cu:{{[0-9:]+}} error: the simulator cannot model the inline assembly "{{.*}}rev
  // CHECK: {{v_bfrev_b32 v|brev.b32 %r}}
}
