// Adds up an array on either vendor's GPU: by shuffles in each warp, and then by one atomic.
#include "warpbound_gpu.h"

WB_KERNEL void sum(const wb_u32 *values, wb_u32 count, wb_u32 *total) {
  wb_mask all = wb_lane_mask();
  wb_u32 index = wb_block_id_x() * wb_num_threads_x() + wb_thread_id_x();
  wb_u32 part = index < count ? values[index] : 0;
  for (wb_u32 step = wb_num_lanes() / 2; step > 0; step /= 2)
    part += wb_shuffle_idx_u32(all, wb_lane_id() ^ step, part, wb_num_lanes());
  if (wb_lane_id() == 0) __atomic_fetch_add(total, part, __ATOMIC_RELAXED);
}
