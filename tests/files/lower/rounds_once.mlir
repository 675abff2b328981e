// Each input lies just beside a tie, which rounding through f32 would hit.
// RUN: for chip in sm_50 sm_75 sm_90 gfx942; do
// RUN:   run() { warpbound run %s --chip $chip --check --tolerance 0 --entry $1 --args=$2; }
// RUN:   { run narrow 2=1.0004882812509095:1.0039062500009095,=0,=0
// RUN:     run half 4=1.5:1027:5.9604645e-8:0
// RUN:     run brain 2=1.5:-1.5,2=1048:1032,2=1e-30:1e-30
// RUN:     run brain 2=1.5:1.5,2=1048:inf,2=0:1
// RUN:   } | FileCheck %s
// RUN: done
// RUN: warpbound compile %s --chip sm_90 | grep -c fma.rn.bf16

// CHECK: argument 1: 1xf16 [1.0009766]
// CHECK: argument 2: 1xbf16 [1.0078125]
func.func @narrow(%from: memref<2xf64>, %half: memref<1xf16>, %brain: memref<1xbf16>) {
  scf.forall (%t) in (1) {
    %both = vector.load %from[%t] : memref<2xf64>, vector<2xf64>
    %x, %y = vector.to_elements %both : vector<2xf64>
    %p = arith.truncf %x : f64 to f16
    %q = arith.truncf %y : f64 to bf16
    memref.store %p, %half[%t] : memref<1xf16>
    memref.store %q, %brain[%t] : memref<1xbf16>
  } {mapping = [#gpu.thread<x>]}
  return
}

// 1540.5 and a little.
// CHECK: argument 0: 4xf16 [1541.0,
func.func @half(%m: memref<4xf16>) {
  scf.forall (%t) in (1) {
    %all = vector.load %m[%t] : memref<4xf16>, vector<4xf16>
    %a, %b, %c, %unused = vector.to_elements %all : vector<4xf16>
    %sum = math.fma %a, %b, %c : f16
    memref.store %sum, %m[%t] : memref<4xf16>
  } {mapping = [#gpu.thread<x>]}
  return
}

// 1572 and -1548 are ties, and even an f64 would lose the addend.
// CHECK: argument 0: 2xbf16 [1576.0, -1544.0]
// CHECK: argument 0: 2xbf16 [1568.0, inf]
func.func @brain(%a: memref<2xbf16>, %b: memref<2xbf16>, %c: memref<2xbf16>) {
  scf.forall (%t) in (1) {
    %x = vector.load %a[%t] : memref<2xbf16>, vector<2xbf16>
    %y = vector.load %b[%t] : memref<2xbf16>, vector<2xbf16>
    %z = vector.load %c[%t] : memref<2xbf16>, vector<2xbf16>
    %sum = math.fma %x, %y, %z : vector<2xbf16>
    vector.store %sum, %a[%t] : memref<2xbf16>, vector<2xbf16>
  } {mapping = [#gpu.thread<x>]}
  return
}
