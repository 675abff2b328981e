/* Portable GPU kernels in C, C++ and OpenCL C. docs/llvm-ir.md describes them.
 *
 *     clang --target=spir64 -fconvergent-functions -O2 -c -emit-llvm k.c -o k.bc
 *     warpbound compile k.bc --chip sm_90
 *
 * Each function is the llvm.gpu intrinsic of the same name. A mask has a bit for each lane. It must hold the
 * calling lane, and every lane in it must make the same call with the same mask.
 */
#ifndef WARPBOUND_GPU_H
#define WARPBOUND_GPU_H

/* Marks a function as a kernel. */
#ifdef __cplusplus
#define WB_KERNEL extern "C" __attribute__((device_kernel))
#else
#define WB_KERNEL __attribute__((device_kernel))
#endif

/* Declares a variable that the threads of a block share: WB_SHARED float tile[64]; */
#define WB_SHARED static __attribute__((address_space(3), loader_uninitialized))

/* Declares the launch's dynamic shared memory: WB_DYNAMIC_SHARED float rest[]; */
#define WB_DYNAMIC_SHARED extern __attribute__((address_space(3)))

typedef __UINT32_TYPE__ wb_u32;
typedef __UINT64_TYPE__ wb_mask;
#ifdef __cplusplus
typedef bool wb_bool;
#else
typedef _Bool wb_bool;
#endif

#define WB_FIXED_(name) __asm__("llvm.gpu." name) __attribute__((const, nothrow))
#define WB_TOGETHER_(name) __asm__("llvm.gpu." name) __attribute__((convergent, nothrow))

/* The thread's position in its block, and the block's in the grid. */
wb_u32 wb_thread_id_x(void) WB_FIXED_("thread.id.x");
wb_u32 wb_thread_id_y(void) WB_FIXED_("thread.id.y");
wb_u32 wb_thread_id_z(void) WB_FIXED_("thread.id.z");
wb_u32 wb_block_id_x(void) WB_FIXED_("block.id.x");
wb_u32 wb_block_id_y(void) WB_FIXED_("block.id.y");
wb_u32 wb_block_id_z(void) WB_FIXED_("block.id.z");

/* The threads in a block, and the blocks in the grid. */
wb_u32 wb_num_threads_x(void) WB_FIXED_("num.threads.x");
wb_u32 wb_num_threads_y(void) WB_FIXED_("num.threads.y");
wb_u32 wb_num_threads_z(void) WB_FIXED_("num.threads.z");
wb_u32 wb_num_blocks_x(void) WB_FIXED_("num.blocks.x");
wb_u32 wb_num_blocks_y(void) WB_FIXED_("num.blocks.y");
wb_u32 wb_num_blocks_z(void) WB_FIXED_("num.blocks.z");

/* The lanes in a whole warp, and the thread's position in its warp. */
wb_u32 wb_num_lanes(void) WB_FIXED_("num.lanes");
wb_u32 wb_lane_id(void) WB_FIXED_("lane.id");

/* The lanes that make this call together. */
wb_mask wb_lane_mask(void) WB_TOGETHER_("lane.mask");

/* The lanes of the mask for which the predicate holds. */
wb_mask wb_ballot(wb_mask mask, wb_bool predicate) WB_TOGETHER_("ballot");

/* The value of the mask's lowest lane. */
wb_u32 wb_read_first_lane_u32(wb_mask mask, wb_u32 value) WB_TOGETHER_("read.first.lane.u32");

/* The value of lane (lane & -width) + (index & (width - 1)), or zero if that is not in the mask. The width is a
 * power of two no larger than the warp. */
wb_u32 wb_shuffle_idx_u32(wb_mask mask, wb_u32 index, wb_u32 value, wb_u32 width) WB_TOGETHER_("shuffle.idx.u32");

/* Barriers that order memory: for the block, and for the lanes of a mask. */
void wb_sync_threads(void) WB_TOGETHER_("sync.threads");
void wb_sync_lane(wb_mask mask) WB_TOGETHER_("sync.lane");

/* A hint that other threads should run. */
void wb_thread_suspend(void) __asm__("llvm.gpu.thread.suspend") __attribute__((nothrow));

/* Ends the calling thread. As with C's exit, clang may drop an earlier store through a restrict pointer if the
 * code after the call overwrites it. */
void wb_exit(void) __asm__("llvm.gpu.exit") __attribute__((noreturn, nothrow));

#undef WB_FIXED_
#undef WB_TOGETHER_

#endif
