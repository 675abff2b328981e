// C's math, LLVM's intrinsics for it, tables of pointers and exported symbols work in a portable module.
// RUN: for flags in "-O0" "-O2" "-O0 -fno-math-errno" "-O2 -fno-math-errno"; do
// RUN:   clang --target=spir64 -I %S/../../../include $flags -c -emit-llvm %s -o k.bc
// RUN:   for chip in sm_80 gfx942; do
// RUN:     warpbound run k.bc --chip $chip --entry math --block 1 --args 6xf32=0,4xf64=-2:3:8:1e17,4xf16=0:1:2:3,3 | FileCheck %s
// RUN:     warpbound compile k.bc --chip $chip --emit mlir | FileCheck %s --check-prefix=${chip:0:2} \
// RUN:       --implicit-check-not=llvm.intr.sin --implicit-check-not=llvm.intr.pow
// RUN:   done
// RUN: done
// RUN: for level in -O0 -O2; do
// RUN:   clang --target=spir64 -I %S/../../../include $level -DNO_LIBRARY -c -emit-llvm %s -o k.bc
// RUN:   for chip in sm_80 gfx942; do
// RUN:     warpbound run k.bc --chip $chip --block 3 --args 3xi32=0 | FileCheck %s --check-prefix=TABLE
// RUN:     warpbound compile k.bc --chip $chip -o k.s
// RUN:   done
// RUN:   warpbound compile k.bc --chip gfx942 --emit bin -o k.hsaco
// RUN: done
#include "warpbound_gpu.h"

float sqrtf(float), sinf(float), powf(float, float), fmaxf(float, float), cbrtf(float);
double fmod(double, double), log2(double);

#ifndef NO_LIBRARY
typedef _Float16 halves __attribute__((ext_vector_type(4)));

// CHECK: argument 0: 6xf32 [0.14112, -8.0, 2.0, 8.0, -8.0, 0.0]
// CHECK: argument 1: 4xf64 [-2.0, 3.0, 3.0, 1.0]
// CHECK: argument 2: 4xf16 [0.0, 1.0, 4.0, 27.0]
// sm-DAG: llvm.call @__nv_sinf(
// sm-DAG: llvm.call @__nv_powif(
// sm-DAG: llvm.call @__nv_fmod(
// gf-DAG: llvm.call @__ocml_sin_f32(
// gf-DAG: llvm.call @__ocml_pown_f32(
// gf-DAG: llvm.call @__ocml_log2_f64(
WB_KERNEL void math(float *out, double *in, halves *powers, int n) {
  out[0] = sinf(in[1]);
  out[1] = powf(in[0], in[1]);
  out[2] = cbrtf(in[2]);
  out[3] = fmaxf(in[0], in[2]);
  out[4] = __builtin_powif(in[0], n);
  in[2] = log2(in[2]);
  in[3] = fmod(in[3], in[1]);
  *powers = __builtin_elementwise_pow(*powers, __builtin_elementwise_max(*powers, (halves)1));
}
#else
static const char *const words[] = {"ab", "cd", "ef"};
int base = 1000;
__attribute__((noinline)) int root(int square) { return sqrtf(square); }

// TABLE: argument 0: 3xi32 [1098, 1101, 1104]
WB_KERNEL void table(int *out) {
  int thread = wb_thread_id_x();
  out[thread] = base + words[thread][1] + root(thread * thread);
}
#endif
