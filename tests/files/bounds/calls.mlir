// RUN: warpbound-opt %s --wb-infer-bounds=chip=sm_90 | FileCheck %s

gpu.module @m {
  // CHECK-LABEL: func private @even
  // CHECK: thread_id x upper_bound 96
  func.func private @even() {
    %t = gpu.thread_id x
    func.call @odd() : () -> ()
    return
  }
  // CHECK-LABEL: func private @odd
  // CHECK: thread_id y upper_bound 4
  func.func private @odd() {
    %t = gpu.thread_id y
    func.call @even() : () -> ()
    return
  }
  // CHECK-LABEL: func @exported
  // CHECK: thread_id x upper_bound 1024
  func.func @exported() {
    %t = gpu.thread_id x
    return
  }
  // CHECK-LABEL: func private @pointed_at
  // CHECK: thread_id z upper_bound 64
  func.func private @pointed_at() {
    %t = gpu.thread_id z
    return
  }
  gpu.func @wide() kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    func.call @odd() : () -> ()
    func.call @exported() : () -> ()
    func.call @pointed_at() : () -> ()
    %pointer = func.constant @pointed_at : () -> ()
    gpu.return
  }
  gpu.func @tall() kernel attributes {known_block_size = array<i32: 8, 4, 1>} {
    func.call @even() : () -> ()
    gpu.return
  }
}
