// RUN: warpbound-opt %s --split-input-file --verify-diagnostics --wb-lower=chip=sm_90

gpu.module @m {
  // expected-error @+1 {{in no function}}
  simt.exit
}

// -----

gpu.module @m {
  func.func @f(%i: index) -> index {
    // expected-error @+1 {{an affine divisor is 0}}
    %r = affine.apply affine_map<(d0) -> ((d0 floordiv 0) mod 3)>(%i)
    return %r : index
  }
}

// -----

gpu.module @m {
  func.func @f() -> i32 {
    // expected-error @+1 {{is for another vendor than sm_90}}
    %r = rocdl.workitem.id.x : i32
    return %r : i32
  }
}

// -----

gpu.module @m {
  // expected-error @+4 {{an integer has 1000000 bits, above the limit of 4096}}
  // expected-error @+3 {{a float has 128 bits, above the limit of 64}}
  // expected-error @+2 {{has 1000000 elements, above the limit of 16384}}
  // expected-error @+1 {{is scalable}}
  func.func @f(%a: i1000000, %b: f128, %c: vector<1000x1000xf32>, %d: vector<[4]xf32>) {
    return
  }
}

// -----

// expected-error @+1 {{cannot start with 'llvm.'}}
func.func @llvm.mine() {
  return
}

// -----

func.func @packed(%m: memref<8xi1>) {
  scf.forall (%i) in (1) {
    // expected-error @+1 {{a vector of i1 is packed}}
    %whole = vector.type_cast %m : memref<8xi1> to memref<vector<8xi1>>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @grown(%m: memref<8xi32>) {
  scf.forall (%i) in (1) {
    // expected-error @+1 {{can only reallocate a private buffer}}
    %more = memref.realloc %m : memref<8xi32> to memref<16xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

gpu.module @m {
  func.func @narrowing_sum(%v: vector<4xf16>, %start: f8E5M2) -> f8E5M2 {
    // expected-error @+1 {{cannot convert f16 to f8E5M2}}
    %sum = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
                            iterator_types = ["reduction"]} %v, %v, %start : vector<4xf16>, vector<4xf16> into f8E5M2
    return %sum : f8E5M2
  }
}

// -----

gpu.module @m {
  func.func @for_a_later_chip() {
    // expected-error @+1 {{is not supported on sm_90}}
    nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>
    return
  }
}

// -----

func.func @whole_numbers(%m: memref<8xi32>) {
  scf.forall (%i) in (1) {
    // expected-error @+1 {{must read and write floats}}
    linalg.softmax dimension(0) ins(%m : memref<8xi32>) outs(%m : memref<8xi32>)
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @false_type(%m: memref<2x4x2xi32>) {
  // expected-error @+1 {{stride 1 of this view is 2, but its type says 1}}
  %row = memref.subview %m[0, 0, 0] [1, 4, 1] [1, 1, 1] : memref<2x4x2xi32> to memref<1x4xi32, strided<[2, 1]>>
  return
}

// -----

gpu.module @m {
  func.func @unranked(%any: memref<*xi32>) {
    // expected-error @+1 {{cannot copy an unranked memref}}
    memref.copy %any, %any : memref<*xi32> to memref<*xi32>
    return
  }
}

// -----

func.func @assumed_elsewhere(%n: index, %is_taken: i1) {
  %c64 = arith.constant 64 : index
  %is_small = arith.cmpi ule, %n, %c64 : index
  scf.if %is_taken {
    llvm.intr.assume %is_small : i1
  }
  scf.forall (%b) in (2) {
    // expected-error @+1 {{no bound on its size}}
    %tile = memref.alloc(%n) : memref<?xindex>
    memref.store %b, %tile[%b] : memref<?xindex>
    llvm.intr.assume %is_small : i1
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

func.func @padded_rows(%m: memref<2x3xf32>) {
  scf.forall (%i) in (1) {
    // expected-error @+1 {{pads its rows of 3 elements}}
    %whole = vector.type_cast %m : memref<2x3xf32> to memref<vector<2x3xf32>>
  } {mapping = [#gpu.thread<x>]}
  return
}
