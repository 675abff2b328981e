// Inline PTX without branches runs, as CUDA's headers and CUB need. Each piece is held against plain C.
// RUN: . %S/clang.sh
// RUN: for level in -O0 -O3; do
// RUN:   device_ir %s sm_80 $level -ffp-contract=off
// RUN:   warpbound run k.ll --entry numbers --block 64 --args 1xi32=0,64xf32 | FileCheck %s
// RUN:   warpbound run k.ll --entry lanes --block 64 --args 64xi32=0,64xi32=3,2xf16=0 | FileCheck %s --check-prefix=LANES
// RUN:   refused warpbound run k.ll --entry lanes --block 64 --args 64xi32=0,60xi32=3,2xf16=0 | FileCheck %s --check-prefix=OUTSIDE
// RUN:   for kind in 0 1 2; do
// RUN:     refused warpbound run k.ll --entry unknown --block 1 --args 1xi32=0,$kind | FileCheck %s --check-prefix=UNKNOWN
// RUN:   done
// RUN: done
// RUN: warpbound compile k.ll -o k.ptx
#include "device.h"

typedef unsigned short u16;
#define BITS(type, value) __builtin_bit_cast(type, value)
#define PTX(type, output, text, ...) ({ type result; asm(text : output(result) : __VA_ARGS__); result; })
#define HALF(text, ...) BITS(_Float16, PTX(u16, "=h", text, __VA_ARGS__))
#define WORD(text, ...) PTX(unsigned, "=r", text, __VA_ARGS__)
#define FLOAT(text, ...) PTX(float, "=f", text, __VA_ARGS__)

__device__ inline unsigned pair(_Float16 low, _Float16 high) { return BITS(u16, low) | BITS(u16, high) << 16; }

// Each of the 64 threads passes 32 tests.
// CHECK: argument 0: 1xi32 [2048]
KERNEL numbers(int *passed, const float *values) {
  float x = values[thread()], y = values[63 - thread()];
  _Float16 a = x, b = y;
  u16 a_bits = BITS(u16, a), b_bits = BITS(u16, b), brain = BITS(u16, (__bf16)x);
  unsigned word = BITS(unsigned, x), other = BITS(unsigned, y), by = thread();
  unsigned long both = (unsigned long)other << 32 | word;
  unsigned tied = word;
  asm("mad.lo.u32 %0, %0, %1, -7;" : "+r"(tied) : "n"(5));
  u16 low, high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(word));
  bool results[] = {
      HALF("{ cvt.rn.f16.f32 %0, %1;}\n", "f"(x)) == a,
      FLOAT("{ cvt.f32.f16 %0, %1;}", "h"(a_bits)) == (float)a,
      WORD("cvt.rn.f16x2.f32 %0, %1, %2;", "f"(x), "f"(y)) == pair(b, a),
      PTX(u16, "=h", "cvt.rn.bf16.f32 %0, %1;", "f"(x)) == brain,
      FLOAT("mov.b32 %0, {0,%1};", "h"(brain)) == (float)(__bf16)x,
      (int)WORD("cvt.rmi.s32.f16 %0, %1;", "h"(a_bits)) == (int)__builtin_floorf(a),
      WORD("cvt.rzi.u32.f32 %0, %1;", "f"(x * 9)) == (x < 0 ? 0 : (unsigned)(x * 9)),
      HALF("cvt.rn.f16.s32 %0, %1;", "r"(-by)) == -(_Float16)by,
      PTX(long, "=l", "cvt.s64.s32 %0, %1;", "r"(word)) == (int)word,
      HALF("sub.f16 %0,%1,%2;", "h"(a_bits), "h"(b_bits)) == (_Float16)(a - b),
      WORD("mul.f16x2 %0,%1,%2;", "r"(pair(a, b)), "r"(pair(b, 3))) == pair(a * b, b * (_Float16)3),
      HALF("fma.rn.f16 %0,%1,%1,%2;", "h"(a_bits), "h"(b_bits)) == (_Float16)((double)a * (double)a + (double)b),
      PTX(u16, "=h", "{.reg .b16 c; mov.b16 c, 0x4000U; fma.rn.bf16 %0,%1,c,%1;}", "h"(brain)) ==
          BITS(u16, (__bf16)(3 * (float)(__bf16)x)),
      HALF("{.reg.f16 n; neg.f16 n,%1; max.f16 %0,n,%2;}", "h"(a_bits), "h"(b_bits)) == (-a > b ? -a : b),
      WORD("{.reg .pred p; setp.lt.f16 p, %1, %2; selp.u32 %0, 4, 9, p;}", "h"(a_bits), "h"(b_bits)) == (a < b ? 4 : 9),
      WORD("set.gt.f16x2.f16x2 %0,%1,%2;", "r"(pair(a, b)), "r"(pair(b, a))) == pair(a > b, b > a),
      WORD("set.ltu.u32.f32 %0, %1, 0f7FC00000;", "f"(x)) == ~0u,
      WORD("{.reg .pred p; setp.lt.s32 p, %1, 0; mov.u32 %0, 1; @!p mov.u32 %0, 2;}", "r"(word)) == (x < 0 ? 1 : 2),
      WORD("{.reg .b32 t; mov.b32 t, 1; {.reg .b32 t; mov.b32 t, 2;} add.u32 %0, t, %1;}", "r"(by)) == by + 1,
      FLOAT("ex2.approx.ftz.f32 %0, %1;", "f"((float)by)) == (float)(1ul << by),
      WORD("shr.s32 %0, %1, %2;", "r"(word), "r"(by)) == (int)word >> (by < 32 ? by : 31),
      WORD("shl.b32 %0, %1, %2;", "r"(word), "r"(by)) == (by < 32 ? word << by : 0),
      WORD("shf.l.wrap.b32 %0, %1, %2, %3;", "r"(word), "r"(other), "r"(by)) == both << by % 32 >> 32,
      WORD("shf.r.clamp.b32 %0, %1, %2, %3;", "r"(word), "r"(other), "r"(by)) == (unsigned)(both >> (by < 32 ? by : 32)),
      WORD("bfe.u32 %0, %1, %2, 5;", "r"(word), "r"(by)) == ((unsigned long)word >> by & 31),
      WORD("bfind.shiftamt.u32 %0, %1;", "r"(by)) == (by ? __builtin_clz(by) : -1),
      // The headers convert integers to `bfloat16` with these.
      __nvvm_i2f_rp(-(1 << 24) - 2 * by - 1) == -(1 << 24) - 2 * (int)by,
      __nvvm_i2f_rm(-(1 << 24) - 2 * by - 1) == -(1 << 24) - 2 * (int)by - 2,
      __nvvm_ui2f_rz((1u << 31) + 4 * by) == 1u << 31,
      __nvvm_f2i_rp(x) - __nvvm_f2i_rm(x) == 1,
      tied == word * 5 - 7,
      (low | high << 16) == word,
  };
  for (bool result : results) __atomic_fetch_add(passed, result, __ATOMIC_RELAXED);
}

// LANES: argument 0: 64xi32 [3, 106, 209, 312, 415, 518, ...] min 3, max 3196,
// LANES: argument 2: 2xf16 [0.0, 64.0]
// OUTSIDE: k.ll:{{[0-9:]+}} error: {{.*}}read{{.*}}argument 1
KERNEL lanes(int *sums, const int *terms, _Float16 *counts) {
  int sum = WORD("ld.global.nc.s32 %0, [%1];", "l"(terms + thread()));
  for (int step = 1; step < 32; step *= 2)
    asm volatile("{.reg .s32 below; .reg .pred exists; shfl.sync.up.b32 below|exists, %0, %1, 0, -1;"
                 "@exists add.s32 %0, %0, below;}" : "+r"(sum) : "r"(step));
  sum += WORD("{.reg .u32 lane; mov.u32 lane, %%laneid; mul.lo.u32 %0, lane, %1;}", "n"(100));
  asm volatile("st.global.s32 [%0], %1;" :: "l"(sums + thread()), "r"(sum) : "memory");
  u16 old;
  asm volatile("atom.add.noftz.f16 %0, [%1+2], %2;" : "=h"(old) : "l"(counts), "h"((u16)0x3c00) : "memory");
}

// A modifier, a guarded effect or a branch that is not modelled is never skipped.
// UNKNOWN: error: the simulator cannot model the inline assembly
KERNEL unknown(int *out, int kind) {
  if (kind == 0) *out = WORD("add.sat.s32 %0, %1, 1;", "r"(*out));
  if (kind == 1) asm volatile("{.reg .pred p; setp.ne.s32 p, %1, 1; @p st.s32 [%0], 5;}" :: "l"(out), "r"(kind));
  if (kind == 2) *out = WORD("{mov.u32 %0, %1; bra end; mov.u32 %0, 1; end: }", "r"(*out));
}
