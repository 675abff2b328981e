// Packs the odd values into %out and writes their number to %count, with one atomic for each warp.
// The block has 80 threads, so its last warp is partial at either warp size.
func.func @compact(%in: memref<80xi32>, %out: memref<80xi32>, %count: memref<i64>) {
  %c1 = arith.constant 1 : index
  %c80 = arith.constant 80 : index
  %none = arith.constant 0 : i64
  memref.store %none, %count[] : memref<i64>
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
      %lower = arith.andi %odd, %lower_bits : i64
      %rank = math.ctpop %lower : i64
      %zero = arith.constant 0 : i64
      %is_first = arith.cmpi eq, %rank, %zero : i64
      %reserved = scf.if %is_first -> i64 {
        %needed = math.ctpop %odd : i64
        %old = memref.atomic_rmw addi %needed, %count[] : (i64, memref<i64>) -> i64
        scf.yield %old : i64
      } else {
        scf.yield %zero : i64
      }
      %start = simt.read_first_lane %odd, %reserved : i64
      %place = arith.addi %start, %rank : i64
      %index = arith.index_cast %place : i64 to index
      memref.store %value, %out[%index] : memref<80xi32>
    }
    gpu.terminator
  }
  return
}
