// Asynchronous operations as CUDA's libraries write them: in inline PTX, with 32 bits for an address in shared memory.
// RUN: . %S/clang.sh
// RUN: for level in -O0 -O3; do
// RUN:   device_ir %s sm_90 $level
// RUN:   warpbound run k.ll --block 32 --args 32xi32=20,32xi32=0,true | FileCheck %s
// RUN:   refused warpbound run k.ll --block 32 --args 32xi32=20,32xi32=0,false | FileCheck %s --check-prefix=HASTY
// RUN: done
// CHECK: argument 1: 32xi32 {{.*}} min 40, max 40
// HASTY: error: read {{.*}} which the bulk copy of thread (0, 0, 0) may still be writing
#include "device.h"

static __device__ unsigned in_shared(void *pointer) {
  return (unsigned)(unsigned long)(__attribute__((address_space(3))) void *)pointer;
}

KERNEL twice(const int *from, int *to, bool waits) {
  __attribute__((aligned(16))) __shared__ int by_threads[32], in_bulk[32];
  __shared__ unsigned long full;
  unsigned barrier = in_shared(&full);
  if (thread() == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(128));
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                 ::"r"(in_shared(in_bulk)), "l"(from), "r"(barrier) : "memory");
  }
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(in_shared(by_threads + thread())), "l"(from + thread()), "n"(4));
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  meet();
  for (unsigned has_ended = !waits; !has_ended;)
    asm volatile("{\n .reg .pred p;\n mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n selp.b32 %0, 1, 0, p;\n}"
                 : "=r"(has_ended) : "r"(barrier), "r"(0) : "memory");
  to[thread()] = by_threads[31 - thread()] + in_bulk[31 - thread()];
}
