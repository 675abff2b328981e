// RUN: warpbound-opt %s --convert-scf-to-cf --canonicalize=region-simplify=aggressive --cse --control-flow-sink \
// RUN:   --loop-invariant-code-motion | grep -c "= simt.lane_mask" | grep -cx 3
// RUN: for chip in sm_90 gfx942; do warpbound run %s --chip $chip --strict --block 4 --args =0 | FileCheck %s; done
// RUN: warpbound compile %s --chip gfx942 --emit mlir | grep -c "llvm.func.*convergent"

// The branches look alike, and must stay two.
// CHECK: [5, 10, 5, 10]
gpu.module @m {
  gpu.func @k(%o: memref<4xi64>) kernel {
    %t = gpu.thread_id x
    %all = simt.lane_mask
    %odd = arith.index_cast %t : index to i1
    scf.if %odd {
      %here = simt.lane_mask
      %both = vector.from_elements %here : vector<1xi64>
      vector.store %both, %o[%t] : memref<4xi64>, vector<1xi64>
    } else {
      %here = simt.lane_mask
      %both = vector.from_elements %here : vector<1xi64>
      vector.store %both, %o[%t] : memref<4xi64>, vector<1xi64>
    }
    gpu.return
  }
}
