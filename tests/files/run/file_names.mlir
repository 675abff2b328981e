// A .npy file is read under any name, an archive is named as such, and no save overwrites another.
// RUN: warpbound run %s --chip sm_90 --args 2=3:4,1.e1 --save 0=DATA.BIN
// RUN: warpbound run %s --chip sm_90 --args DATA.BIN,0.5 | FileCheck %s
// RUN: printf 'PK\3\4' > x.npz
// RUN: not warpbound run %s --chip sm_90 --args x.npz,1 2>&1 | grep 'cannot read x.npz: the archive is damaged'
// RUN: mkdir sub
// RUN: not warpbound run %s --chip sm_90 --args _,1 --save 0=a.npy --save 1=sub/../a.npy 2>&1 | grep 'one would be lost'
// RUN: test ! -e a.npy
// CHECK: argument 0: 2xf32 [3.0, 4.0]
func.func @f(%m: memref<2xf32>, %x: f32) {
  return
}
