// RUN: for chip in sm_90 gfx942 gfx803; do
// RUN:   run() { warpbound run %s --chip $chip --fast-math --check --entry $1 --args=$2; }
// RUN:   run functions 6=0.5:3:0:inf:-inf:nan,=0,=0,=0,=0,=0,=0,=0,=0,=0,=0,=0 | FileCheck %s
// RUN:   run halves _,_ > out
// RUN:   run doubles _,_ > out
// RUN: done

// No library is called, and no division is exact.
// RUN: warpbound compile %s --chip sm_90 --fast-math | FileCheck %s --check-prefix=PTX --implicit-check-not=div.rn.f32
// RUN: warpbound compile %s --chip gfx942 --fast-math | FileCheck %s --check-prefix=GCN --implicit-check-not=v_div_fixup_f32
// RUN: warpbound-opt %s --wb-lower="chip=sm_90 fast-math" | FileCheck %s --check-prefix=ON --implicit-check-not=__nv_
// RUN: warpbound-opt %s --wb-lower=chip=sm_90 | FileCheck %s --check-prefix=OFF --implicit-check-not=div.approx
// PTX-DAG: ex2.approx.ftz.f32
// PTX-DAG: lg2.approx.ftz.f32
// PTX-DAG: sin.approx.ftz.f32
// PTX-DAG: rsqrt.approx.ftz.f32
// PTX-DAG: div.approx.ftz.f32
// PTX-DAG: div.rn.f64
// GCN-DAG: v_exp_f32
// GCN-DAG: v_log_f32
// GCN-DAG: v_sin_f32
// GCN-DAG: v_rsq_f32
// GCN-DAG: v_rcp_f32
// GCN-DAG: v_div_fixup_f64
// ON: llvm.nvvm.ex2.approx
// OFF: __nv_logf

// The numbers are NumPy's. Each argument after the first gets the function that it is named for.
// CHECK: argument 1: 6xf32 [1.6487{{[0-9]*}}, 20.0855{{[0-9]*}}, 1.0, inf, 0.0, NaN]
// CHECK: argument 2: 6xf32 [1.4142{{[0-9]*}}, 8.0, 1.0, inf, 0.0, NaN]
// CHECK: argument 3: 6xf32 [-0.6931{{[0-9]*}}, 1.0986{{[0-9]*}}, -inf, inf, NaN, NaN]
// CHECK: argument 4: 6xf32 [-1.0, 1.5849{{[0-9]*}}, -inf, inf, NaN, NaN]
// CHECK: argument 5: 6xf32 [-0.3010{{[0-9]*}}, 0.4771{{[0-9]*}}, -inf, inf, NaN, NaN]
// CHECK: argument 6: 6xf32 [0.4794{{[0-9]*}}, 0.1411{{[0-9]*}}, 0.0, NaN, NaN, NaN]
// CHECK: argument 7: 6xf32 [0.8775{{[0-9]*}}, -0.9899{{[0-9]*}}, 1.0, NaN, NaN, NaN]
// CHECK: argument 8: 6xf32 [0.4621{{[0-9]*}}, 0.9950{{[0-9]*}}, 0.0, 1.0, -1.0, NaN]
// CHECK: argument 9: 6xf32 [0.7071{{[0-9]*}}, 1.7320{{[0-9]*}}, 0.0, inf, NaN, NaN]
// CHECK: argument 10: 6xf32 [1.4142{{[0-9]*}}, 0.5773{{[0-9]*}}, inf, 0.0, NaN, NaN]
// CHECK: argument 11: 6xf32 [14.0, 2.3333{{[0-9]*}}, inf, 0.0, -0.0, NaN]
func.func @functions(
    %m: memref<6xf32>, %exp: memref<6xf32>, %exp2: memref<6xf32>, %log: memref<6xf32>,
    %log2: memref<6xf32>, %log10: memref<6xf32>, %sin: memref<6xf32>, %cos: memref<6xf32>,
    %tanh: memref<6xf32>, %sqrt: memref<6xf32>, %rsqrt: memref<6xf32>, %div: memref<6xf32>) {
  scf.forall (%i) in (6) {
    %x = memref.load %m[%i] : memref<6xf32>
    %0 = math.exp %x : f32
    memref.store %0, %exp[%i] : memref<6xf32>
    %1 = math.exp2 %x : f32
    memref.store %1, %exp2[%i] : memref<6xf32>
    %2 = math.log %x : f32
    memref.store %2, %log[%i] : memref<6xf32>
    %3 = math.log2 %x : f32
    memref.store %3, %log2[%i] : memref<6xf32>
    %4 = math.log10 %x : f32
    memref.store %4, %log10[%i] : memref<6xf32>
    %5 = math.sin %x : f32
    memref.store %5, %sin[%i] : memref<6xf32>
    %6 = math.cos %x : f32
    memref.store %6, %cos[%i] : memref<6xf32>
    %7 = math.tanh %x : f32
    memref.store %7, %tanh[%i] : memref<6xf32>
    %8 = math.sqrt %x : f32
    memref.store %8, %sqrt[%i] : memref<6xf32>
    %9 = math.rsqrt %x : f32
    memref.store %9, %rsqrt[%i] : memref<6xf32>
    %seven = arith.constant 7.0 : f32
    %q = arith.divf %seven, %x : f32
    memref.store %q, %div[%i] : memref<6xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

func.func @halves(%h: memref<8x4xf16>, %b: memref<8xbf16>) {
  scf.forall (%i) in (8) {
    %c0 = arith.constant 0 : index
    %x = vector.load %h[%i, %c0] : memref<8x4xf16>, vector<4xf16>
    %power = math.exp %x : vector<4xf16>
    %quotient = arith.divf %x, %power : vector<4xf16>
    vector.store %quotient, %h[%i, %c0] : memref<8x4xf16>, vector<4xf16>
    %y = memref.load %b[%i] : memref<8xbf16>
    %tanh = math.tanh %y : bf16
    memref.store %tanh, %b[%i] : memref<8xbf16>
  } {mapping = [#gpu.thread<x>]}
  return
}

// These are not approximated.
func.func @doubles(%a: memref<8xf64>, %b: memref<8xf64>) {
  scf.forall (%i) in (8) {
    %x = memref.load %a[%i] : memref<8xf64>
    %y = memref.load %b[%i] : memref<8xf64>
    %quotient = arith.divf %x, %y : f64
    memref.store %quotient, %a[%i] : memref<8xf64>
  } {mapping = [#gpu.thread<x>]}
  return
}
