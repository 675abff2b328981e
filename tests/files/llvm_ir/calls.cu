// Templates, calls of every kind, and structs by value.
// RUN: . %S/clang.sh
// RUN: all() {
// RUN:   warpbound run k.ll --entry 'shapes::fill<double, 3>' --block 4 --args 4xf64=0,0.5
// RUN:   warpbound run k.ll --entry _ZN6shapes4fillIiLi2EEEvPT_S1_ --block 4 --args 4xi32=0,7
// RUN:   refused warpbound run k.ll --entry shapes::fill --block 4
// RUN:   warpbound run k.ll --entry dispatch --block 6 --args 6xi32=0,true
// RUN:   warpbound run k.ll --entry affine --block 4 --args 3xi32=2:10:20,4xi32=0
// RUN:   warpbound run k.ll --entry scale --block 4 --args 4xf32=1:2:3:4,3,2xi32=10:20,5
// RUN:   warpbound compile k.ll -o k.s
// RUN: }
// RUN: check() { all | FileCheck %s; }
// RUN: each_build %s check
#include "device.h"

// CHECK: argument 0: 4xf64 [0.5, 3.5, 6.5, 9.5]
// CHECK: argument 0: 4xi32 [7, 9, 11, 13]
// CHECK: error: 2 kernels are possible, so name one of: shapes::fill<double, 3> (_ZN6shapes4fillIdLi3EEEvPT_S1_),
namespace shapes {
template <class T, int Step> __global__ void fill(T *out, T first) { out[thread()] = first + Step * thread(); }
template __global__ void fill<double, 3>(double *, double);
template __global__ void fill<int, 2>(int *, int);
} // namespace shapes

struct Pair { int low, high; long padding[3]; };
static __device__ __noinline__ Pair split(int n) { return {n % 2, n / 2}; }
static __device__ __noinline__ int join(Pair pair) { return pair.low + 10 * pair.high; }
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static __device__ int twice(int n) { return 2 * n; }
struct Shape { __device__ virtual int sides() const { return 0; } };
struct Square : Shape { __device__ int sides() const override { return 400; } };
static __device__ __noinline__ int sides(const Shape &shape) { return shape.sides(); }

// CHECK: argument 0: 6xi32 [400, 403, 411, 417, 423, 431]
KERNEL dispatch(int *out, bool is_square) {
  int (*function)(int) = thread() % 2 ? twice : fibonacci;
  int corners = is_square ? sides(Square()) : sides(Shape());
  out[thread()] = join(split(thread())) + function(thread()) + corners;
}

// A struct without pointers is given as a buffer.
// CHECK: argument 1: 4xi32 [10, 22, 14, 26]
struct Affine { int scale; int shifts[2]; };
KERNEL affine(Affine map, int *out) { out[thread()] = map.scale * thread() + map.shifts[thread() % 2]; }

// One with pointers is given member by member.
// CHECK: argument 0: 4xf32 [15{{(\.0)?}}, 45{{(\.0)?}}, 35{{(\.0)?}}, 4{{(\.0)?}}]
struct View { float *data; long length; };
struct Job { View view; int factors[2]; };
KERNEL scale(Job job, int shift) {
  if (thread() < job.view.length) job.view.data[thread()] = job.view.data[thread()] * job.factors[thread() % 2] + shift;
}
