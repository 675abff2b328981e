// Calls of libdevice and ocml, and NVIDIA's builtins with their roundings.
// RUN: . %S/clang.sh
// RUN: check() { warpbound run k.ll --entry library --block 1 --args 6xf32=0,4,-9 | FileCheck %s; }
// RUN: each_build %s check
// RUN: device_ir %s sm_80 -O2
// RUN: warpbound run k.ll --entry builtins --block 1 --args 6xi32=0,1,1e-10,-3 | FileCheck %s --check-prefix=BUILTINS
// RUN: warpbound run k.ll --entry lanes --block 4 --args 4xi32=0,3xi32=0 | FileCheck %s --check-prefix=LANES
#include "device.h"

#ifdef __AMDGCN__
#define FLOAT(name) __ocml_##name##_f32
#define POPCOUNT __ockl_popcount_u32
#else
#define FLOAT(name) __nv_##name##f
#define POPCOUNT __nv_popc
#endif
extern "C" __device__ float FLOAT(sqrt)(float), FLOAT(exp2)(float), FLOAT(pow)(float, float), FLOAT(ldexp)(float, int);
extern "C" __device__ int POPCOUNT(int);

// CHECK: argument 0: 6xf32 [2.0, 16.0, 256.0, 32.0, 31.0, 0.0]
KERNEL library(float *out, float x, int n) {
  out[0] = FLOAT(sqrt)(x);
  out[1] = FLOAT(exp2)(x);
  out[2] = FLOAT(pow)(x, x);
  out[3] = FLOAT(ldexp)(x, 3);
  out[4] = POPCOUNT(n);
}

#ifndef __AMDGCN__
// The bits of 1 are 1065353216, and those of -1 are -1082130432.
// BUILTINS: argument 0: 6xi32 [1065353217, 1065353215, -1082130431, 1065353216, -1, 2]
KERNEL builtins(int *out, float one, float tiny, int n) {
  out[0] = __builtin_bit_cast(int, __nvvm_add_rp_f(one, tiny));
  out[1] = __builtin_bit_cast(int, __nvvm_fma_rz_f(one, one, -tiny));
  out[2] = __builtin_bit_cast(int, __nvvm_add_rm_f(-one, -tiny));
  out[3] = __builtin_bit_cast(int, __nvvm_add_rm_f(one, tiny));
  out[4] = __nvvm_mulhi_i(n, 5);
  out[5] = __nvvm_f2i_rn(2.5f * one);
}

// LANES: argument 0: 4xi32 [5, 10, 5, 10]
// LANES: argument 1: 3xi32 [4, 1090486018, 1]
KERNEL lanes(int *peers, int *out) {
  __shared__ int tile;
  peers[thread()] = __nvvm_match_any_sync_i32(15, thread() % 2);
  __nvvm_atom_cta_add_gen_i(&out[0], 1);
  if (thread() == 0) {
    // The bytes 0x02, 0x7f, the sign of 0x80, and 0x40.
    out[1] = __nvvm_prmt(0x80030201 + thread(), 0x40007f00, 0x7b51);
    int *volatile pointers[] = {&tile, out};
    out[2] = __nvvm_isspacep_shared(pointers[0]) + 2 * __nvvm_isspacep_shared(pointers[1]);
  }
}
#endif
