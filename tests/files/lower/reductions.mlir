// RUN: for chip in sm_90 gfx1100 gfx942; do warpbound run %s --chip $chip --strict --args =0 | FileCheck %s; done

// The last warp has lanes 64 to 79 at either size.
// CHECK: [3160, 79, 310, 576]
func.func @f(%o: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c80 = arith.constant 80 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c80, %sy = %c1, %sz = %c1) {
    %v = arith.index_cast %tx : index to i32
    %all = gpu.all_reduce add %v uniform {} : (i32) -> i32
    %most = gpu.all_reduce %v uniform {
    ^bb0(%a: i32, %b: i32):
      %larger = arith.maxsi %a, %b : i32
      gpu.yield %larger : i32
    } : (i32) -> i32
    %four = gpu.subgroup_reduce add %v uniform cluster(size = 4) : (i32) -> i32
    %odd = arith.trunci %v : i32 to i1
    %odds = scf.if %odd -> i32 {
      %sum = gpu.subgroup_reduce add %v : (i32) -> i32
      scf.yield %sum : i32
    } else {
      scf.yield %v : i32
    }
    %last = arith.constant 79 : index
    %is_last = arith.cmpi eq, %tx, %last : index
    scf.if %is_last {
      %results = vector.from_elements %all, %most, %four, %odds : vector<4xi32>
      vector.store %results, %o[%c0] : memref<4xi32>, vector<4xi32>
    }
    gpu.terminator
  }
  return
}
