// Shared, dynamic shared, constant and global variables, atomics and shuffles.
// RUN: . %S/clang.sh
// RUN: all() {
// RUN:   warpbound run k.ll --entry sums --block 64 --grid 3 --args 3xi32=0 --check
// RUN:   warpbound run k.ll --entry reverse --block 5 --shared-bytes 20 --args 5xi32=1:2:3:4:5
// RUN:   warpbound run k.ll --entry count --block 32 --grid 4 --args 4xi32=0,1xi32=0,1xf32=0
// RUN:   warpbound run k.ll --entry butterfly --block 64 --args 64xi32=0
// RUN:   warpbound compile k.ll --manifest m.json -o k.s
// RUN:   grep -c '"shared_bytes": 256' m.json
// RUN: }
// RUN: check() { all | FileCheck %s; }
// RUN: each_build %s check
#include "device.h"

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int base = 1000;
__device__ int *pointers[2] = {nullptr, &base};
extern __shared__ int rest[];

// Each block adds 16 times 10, and its own number 64 times.
// CHECK: argument 0: 3xi32 [1160, 1224, 1288]
KERNEL sums(int *out) {
  __shared__ int part[64];
  part[thread()] = weights[thread() % 4] + block();
  for (unsigned step = threads() / 2; step > 0; step /= 2) {
    meet();
    if (thread() < step) part[thread()] += part[thread() + step];
  }
  if (thread() == 0) out[block()] = part[0] + *pointers[blocks() - 2];
}

// CHECK: argument 0: 5xi32 [5, 4, 3, 2, 1]
KERNEL reverse(int *data) {
  rest[thread()] = data[thread()];
  meet();
  data[thread()] = rest[threads() - 1 - thread()];
}

// CHECK: argument 0: 4xi32 [32, 32, 32, 32]
// CHECK: argument 1: 1xi32 [127]
// CHECK: argument 2: 1xf32 [64{{(\.0)?}}]
KERNEL count(int *bins, int *most, float *total) {
  __atomic_fetch_add(&bins[position() % 4], 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(total, 0.5f, __ATOMIC_RELAXED);
  int seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < int(position()))
    __atomic_compare_exchange_n(most, &seen, int(position()), false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// The sums of 0 to 31 and of 32 to 63.
// CHECK: argument 0: 64xi32 [496, 496, {{.*}} min 496, max 1520, mean 1008
KERNEL butterfly(int *out) {
  int sum = thread();
  // Assembly with no instruction only hides a value from the optimizer.
  asm volatile("" : "+" REGISTER(sum) : : "memory");
  for (int mask = 16; mask > 0; mask /= 2) sum += exchange(sum, mask);
  out[thread()] = sum;
}
