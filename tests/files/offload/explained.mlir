// `explain` says what was fused and why not more, each kernel's schedule and the bytes that it moves.
// RUN: warpbound explain %s --chip sm_90 --svg flow.svg | FileCheck %s
// RUN: warpbound explain %s --chip sm_90 --json | FileCheck %s --check-prefix=JSON
// RUN: FileCheck %s --check-prefix=SVG < flow.svg

// JSON: "bytes_read": 8192,
// JSON: "apart_because": "a contraction only takes in its elementwise tail",
// SVG: >b0: 32x32xf32 of line
// SVG: >f_kernel: 2 ops; 1024 sums of 32 terms
// SVG: >b2: 32x32xf32 of line
// SVG: >f_kernel_0: 1 op; 32 rows of 32
// SVG-COUNT-5: marker-end
func.func @f(%x: tensor<32x32xf32>, %w: tensor<32x32xf32>, %start: tensor<32xf32>) -> tensor<32xf32> {
  // CHECK: kernel f_kernel (
  // CHECK-NEXT: computes
  // CHECK-NEXT: line [[@LINE+1]]: linalg.transpose{{$}}
  %turned = linalg.transpose ins(%w : tensor<32x32xf32>) outs(%w : tensor<32x32xf32>) permutation = [1, 0]
  // CHECK-NEXT: line [[@LINE+1]]: linalg.matmul, once: it is a reduction
  %product = linalg.matmul ins(%x, %turned : tensor<32x32xf32>, tensor<32x32xf32>) outs(%x : tensor<32x32xf32>) -> tensor<32x32xf32>
  // CHECK-NEXT: schedule: 1024 sums of 32 terms: a block has a tile of 32 x 32
  // CHECK-NEXT: reads 8192 bytes: b0, b1
  // CHECK-NEXT: writes 4096 bytes: b2
  // CHECK: kernel f_kernel_0 (
  // CHECK: not fused with the kernel that it reads from: a contraction only takes in its elementwise tail
  // CHECK-NEXT: schedule: 32 rows of 32: 8 threads share each
  // CHECK-NEXT: reads 4224 bytes: b2, b3
  %sums = linalg.reduce { arith.addf } ins(%product : tensor<32x32xf32>) outs(%start : tensor<32xf32>) dimensions = [1]
  // CHECK: buffers
  // CHECK: b4: 32xf32 of line [[@LINE-2]], 128 bytes
  return %sums : tensor<32xf32>
}
