// One module from C, with each portable intrinsic, for both vendors and both sizes of wave.
// RUN: for flags in "-O0" "-O2 -g -x c++"; do
// RUN:   clang --target=spir64 -fconvergent-functions -I %S/../../../include $flags -c -emit-llvm %s -o k.bc
// RUN:   for chip in sm_80 gfx942 gfx1100 "gfx1100 --wave-size 64" "gfx90a --code-object-version 4"; do
// RUN:     echo $flags $chip >&2
// RUN:     { warpbound run k.bc --chip $chip --entry sizes --block 2,3,4 --grid 5,6,7 --args 6xi32=0,6xi32=0
// RUN:       warpbound run k.bc --chip $chip --entry lanes --block 128 --shared-bytes 512 --args 128xi32=0,128xi32=0,128xi32=0
// RUN:       warpbound run k.bc --chip $chip --entry leave --block 6 --args 6xi32=0,2xi64=3:40
// RUN:     } | FileCheck %s
// RUN:     warpbound compile k.bc --chip $chip -o k.s
// RUN:   done
// RUN:   warpbound explain k.bc --chip sm_80 | sed -n '/^kernel leave/,$p' | grep -c gpu. | grep -cx 1
// RUN: done
#include "warpbound_gpu.h"

// CHECK: argument 0: 6xi32 [2, 3, 4, 5, 6, 7]
// CHECK: argument 1: 6xi32 [1, 2, 3, 4, 5, 6]
WB_KERNEL void sizes(wb_u32 *sizes, wb_u32 *last) {
  wb_u32 all[] = {wb_num_threads_x(), wb_num_threads_y(), wb_num_threads_z(), wb_num_blocks_x(), wb_num_blocks_y(), wb_num_blocks_z()};
  wb_u32 ids[] = {wb_thread_id_x(), wb_thread_id_y(), wb_thread_id_z(), wb_block_id_x(), wb_block_id_y(), wb_block_id_z()};
  for (int axis = 0; axis < 6; axis++)
    if (ids[axis] + 1 != all[axis]) return;
  for (int axis = 0; axis < 6; axis++) {
    sizes[axis] = all[axis];
    last[axis] = ids[axis];
  }
}

WB_SHARED wb_u32 tile[128];
WB_DYNAMIC_SHARED wb_u32 rest[];
static const wb_u32 steps[] = {4, 2, 1};

// The sum over a segment of 8 lanes.
static wb_u32 sum(wb_mask mask, wb_u32 value) {
  for (int step = 0; step < 3; step++) value += wb_shuffle_idx_u32(mask, wb_lane_id() ^ steps[step], value, 8);
  return value;
}

// CHECK: argument 0: 128xi32 [28, 28, {{.*}} min 28, max 988, mean 508
// CHECK: argument 1: 128xi32 [1, 1, {{.*}} min 1, max 1,
// CHECK: argument 2: 128xi32 [126, 127, 124, 125, {{.*}} min 0, max 127, mean 63.5
WB_KERNEL void lanes(wb_u32 *sums, wb_u32 *agrees, wb_u32 *moved) {
  wb_u32 id = wb_thread_id_x();
  wb_mask all = wb_lane_mask();
  sums[id] = sum(all, id);

  wb_mask odd = wb_ballot(all, id % 2);
  wb_u32 first = wb_read_first_lane_u32(id % 2 ? odd : all & ~odd, id);
  agrees[id] = first == id - wb_lane_id() + id % 2 && 2 * __builtin_popcountll(odd) == wb_num_lanes();

  tile[id] = id;
  wb_sync_lane(all);
  rest[id] = tile[id ^ 1];
  wb_thread_suspend();
  wb_sync_threads();
  moved[id] = rest[127 - id];
}

static __attribute__((noinline)) void leave_from(long limit) {
  if (wb_thread_id_x() >= limit) wb_exit();
}

// The store before an exit stays, and the other lanes go on.
// CHECK: argument 0: 6xi32 [40, 40, 40, 1, 1, 1]
struct Plan { long limit, value; };
WB_KERNEL void leave(int *out, struct Plan plan) {
  out[wb_thread_id_x()] = 1;
  leave_from(plan.limit);
  out[wb_thread_id_x()] = plan.value;
}
