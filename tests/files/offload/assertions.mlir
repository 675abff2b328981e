// An assertion fires even if nothing reads the element that breaks it, or its op's result at all.
// RUN: for entry in sliced unused; do
// RUN:   warpbound run %s --chip sm_90 --entry $entry --args 4=1:2:3:4 | grep -c ^launch
// RUN:   not warpbound run %s --chip sm_90 --entry $entry --args 4=1:2:3:0 2>&1 | FileCheck %s
// RUN: done

// CHECK: error: {{.*}}an element is zero
func.func @sliced(%x: tensor<4xi32>) -> tensor<2xi32> {
  %zero = arith.constant 0 : i32
  %checked = linalg.map ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) (%element: i32, %unused: i32) {
    %is_valid = arith.cmpi ne, %element, %zero : i32
    cf.assert %is_valid, "an element is zero"
    linalg.yield %element : i32
  }
  %front = tensor.extract_slice %checked[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  return %front : tensor<2xi32>
}

func.func @unused(%x: tensor<4xi32>) {
  %zero = arith.constant 0 : i32
  %checked = linalg.map ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) (%element: i32, %unused: i32) {
    %is_valid = arith.cmpi ne, %element, %zero : i32
    cf.assert %is_valid, "an element is zero"
    linalg.yield %element : i32
  }
  return
}
