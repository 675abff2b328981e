// Gives each thread with an odd value the sum of the odd values of its warp.
// The block has 80 threads, so its last warp is partial at either warp size.
func.func @reduce(%in: memref<80xi32>, %out: memref<80xi32>) {
  %c1 = arith.constant 1 : index
  %c80 = arith.constant 80 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c80, %sy = %c1, %sz = %c1) {
    %value = memref.load %in[%t] : memref<80xi32>
    %is_odd = arith.trunci %value : i32 to i1
    %present = simt.lane_mask
    %odd = simt.ballot %present, %is_odd
    %lane_index = gpu.lane_id
    %lane = arith.index_cast %lane_index : index to i64
    %one = arith.constant 1 : i64
    %own_bit = arith.shli %one, %lane : i64
    %lower_bits = arith.subi %own_bit, %one : i64
    scf.if %is_odd {
      // Link to the next higher lane that is here; 64 if there is none.
      %own_and_lower = arith.ori %own_bit, %lower_bits : i64
      %not_higher = arith.andi %odd, %own_and_lower : i64
      %higher = arith.xori %odd, %not_higher : i64
      %neighbour = math.cttz %higher : i64
      %first_link = arith.trunci %neighbour : i64 to i32
      %size = gpu.subgroup_size : index
      %width = arith.index_cast %size : index to i32
      %zero = arith.constant 0 : i32
      %step = arith.constant 1 : i32
      %turns = math.cttz %width : i32
      // Each turn adds the sum of the linked lane and takes over its link, which doubles the reach.
      %sum, %last = scf.for %turn = %zero to %turns step %step
          iter_args(%so_far = %value, %link = %first_link) -> (i32, i32) : i32 {
        %has_link = arith.cmpi ult, %link, %width : i32
        %more = simt.shuffle_idx %odd, %so_far, %link, %width : i32
        %further = simt.shuffle_idx %odd, %link, %link, %width : i32
        %added = arith.addi %so_far, %more : i32
        %next = arith.select %has_link, %added, %so_far : i32
        %next_link = arith.select %has_link, %further, %link : i32
        scf.yield %next, %next_link : i32, i32
      }
      %total = simt.read_first_lane %odd, %sum : i32
      memref.store %total, %out[%t] : memref<80xi32>
    }
    gpu.terminator
  }
  return
}
