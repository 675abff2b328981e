// transform.wb.offload takes a module or some of its functions, and the script can go on with the result.
// RUN: interpret() { warpbound-opt %s --transform-interpreter=entry-point=$1; }
// RUN: interpret whole | FileCheck %s --check-prefixes=CHECK,WHOLE
// RUN: interpret whole | warpbound run --chip gfx942 --entry twice --args 64=3 | FileCheck %s --check-prefix=RAN
// RUN: interpret one_function | FileCheck %s --check-prefixes=CHECK,ONE
// RUN: not warpbound-opt %s --transform-interpreter=entry-point=other_has_tensors 2>&1 | FileCheck %s --check-prefix=TENSORS
// RUN: not warpbound-opt %s --transform-interpreter=entry-point=inner_op 2>&1 | FileCheck %s --check-prefix=MISUSE

// CHECK-LABEL: func.func @twice(%{{.*}}: memref<64xi32>
// WHOLE: gpu.launch
// ONE: #gpu.thread
// CHECK: func.func @clear(%{{.*}}: memref<64xi32>) {
// ONE-NOT: #gpu.thread
// ONE: scf.forall
// ONE-NOT: #gpu.thread
// RAN: min 6, max 6
// TENSORS: error: a module is bufferized as a whole
// MISUSE: error: the target must be one builtin.module, or func.func ops of one

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  func.func @twice(%x: tensor<64xi32>) -> tensor<64xi32> {
    %y = linalg.add ins(%x, %x : tensor<64xi32>, tensor<64xi32>) outs(%x : tensor<64xi32>) -> tensor<64xi32>
    return %y : tensor<64xi32>
  }
  func.func @clear(%m: memref<64xi32>) {
    %zero = arith.constant 0 : i32
    scf.forall (%i) in (64) { memref.store %zero, %m[%i] : memref<64xi32> }
    return
  }

  transform.named_sequence @whole(%root: !op {transform.consumed}) {
    %module = transform.wb.offload %root chip = "gfx942" : (!op) -> !op
    transform.wb.map_forall_to_blocks %module generate_gpu_launch : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @one_function(%root: !op {transform.readonly}) {
    %f = transform.structured.match attributes {sym_name = "twice"} in %root : (!op) -> !op
    transform.wb.offload %f : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @other_has_tensors(%root: !op {transform.readonly}) {
    %f = transform.structured.match attributes {sym_name = "clear"} in %root : (!op) -> !op
    transform.wb.offload %f : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @inner_op(%root: !op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.forall"]} in %root : (!op) -> !op
    transform.wb.offload %loop : (!op) -> !op
    transform.yield
  }
}
