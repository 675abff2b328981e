// Arguments and expected results come from archives as NumPy saves them: see numpy/write.py.
// RUN: cp %S/numpy/*.npz .; run() { warpbound run %s --chip sm_90 "$@" 2>&1; }; refuse() { ! run "$@"; }
// RUN: run --args numbered.npz --expect numbered.npz --save y.npy --save all.npz --save 1=all.npz | FileCheck %s
// RUN: for args in positional.npz named.npz named.npz:x,all.npz:arg1; do run --args $args --expect y.npy | FileCheck %s; done
// RUN: run --args named.npz --expect all.npz --expect 0=named.npz:x | grep -c "^expect passed" | grep -x 3
// CHECK: result 0: 2x3xf32 [-9.0, -18.0, -27.0, -36.0, -45.0, -54.0]
// CHECK: expect passed: result 0 equals its array in

// RUN: refuse --args named.npz --expect near.npz --save never.npy | FileCheck %s --check-prefix=FAR
// RUN: test ! -e never.npy
// RUN: run --args named.npz --expect r0=near.npz --tolerance 0.02 | grep "result 0 is within 1.1e-2 of"
// FAR: error: element [1, 1] of result 0 is -45.0, but the expected data gives -44.5
// FAR-NEXT: note: the largest difference from near.npz is 1.1e-2

// RUN: refuse --args double.npz | grep "argument 0 of 'f' is memref<2x3xf32>: it is given 2x3xf64"
// RUN: refuse --expect double.npz:arr_0 | grep "result 0 is 2x3xf32, but 2x3xf64 is expected"
// RUN: refuse --expect named.npz | grep "has 2 arrays (x, b), but the entry has 1 results"
// RUN: refuse --expect r1=y.npy | grep "there is no result 1"
// RUN: refuse --expect r0=named.npz | grep "name one of its 2 arrays"
// RUN: refuse --args mixed.npz | grep "does not say where x go among arr_0"
// RUN: refuse --args gap.npz | grep "in0, in2 are not numbered"
// RUN: refuse --args named.npz:w,_ | grep 'no array "w"; it holds x, b'
// RUN: refuse --args numbered.npz:note,_ | grep 'array "note": the .npy type'
// RUN: refuse --args missing.npz:x,_ | grep 'cannot read missing.npz:'

// RUN: ln -s named.npz link.npz
// RUN: refuse --args named.npz:x,_ --save link.npz | grep "is the input"
// RUN: refuse --expect y.npy --save r0=y.npy | grep "is the input"
// RUN: cmp named.npz %S/numpy/named.npz
func.func @f(%x: tensor<2x3xf32>, %b: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = arith.subf %x, %b : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
