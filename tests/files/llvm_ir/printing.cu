// RUN: . %S/clang.sh
// RUN: check() { warpbound run k.ll --block 2 --args 2xi64=-1:5000000000 | FileCheck %s; }
// RUN: each_build %s check
#include "device.h"

// CHECK: 0: -1 is odd   at 0.00, 100%
// CHECK: 1: 5000000000 is even  at 0.25, 100%
KERNEL report(long *numbers) {
  long number = numbers[thread()];
  printf("%u: %ld is %-5s at %.2f, 100%%\n", thread(), number, number % 2 ? "odd" : "even", thread() / 4.0f);
}
