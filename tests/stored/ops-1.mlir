module {
  func.func @all(%arg0: i1, %arg1: vector<3xf16>, %arg2: i32) {
    %0 = simt.lane_mask
    %1 = simt.ballot %0, %arg0
    %2 = simt.read_first_lane %0, %arg1 : vector<3xf16>
    %3 = simt.shuffle_idx %0, %arg1, %arg2, %arg2 : vector<3xf16>
    simt.sync_lanes %0
    simt.suspend
    simt.exit
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%arg0: !transform.any_op {transform.consumed}) {
      %0 = transform.wb.map_forall_to_blocks %arg0 generate_gpu_launch grid_dims = [2, 1, 1] chip = "sm_90" : (!transform.any_op) -> !transform.any_op
      %1 = transform.wb.map_nested_forall_to_threads %0 block_dims = [64, 1, 1] sync_after_distribute = false warp_size = 32 chip = "sm_90" every_thread : (!transform.any_op) -> !transform.any_op
      transform.yield 
    }
  }
}

