//! The rows of `nvgpu` and `nvvm`, after the PTX ISA.
//!
//! An instruction that PTX marks `.sync` or `.aligned` is a collective. Fences, mbarriers and bulk
//! copies are not: one thread issues them for all.

use super::{
    ALONE, BLOCK, CLUSTER, EXIT, Family, Meaning, PER_THREAD, PER_WARP, WAIT, WARP, WARPGROUP, by_family,
    family, refused, without_dialect,
};
use crate::{OpKind, OpKind::*};

pub(super) fn nvgpu(kind: OpKind) -> Option<Meaning> {
    Some(match kind {
        NvgpuLdmatrix | NvgpuMmaSync | NvgpuMmaSpSync => WARP,
        NvgpuWarpgroupMma | NvgpuWarpgroupMmaStore | NvgpuWarpgroupMmaInitAccumulator => WARPGROUP,

        // Their tokens stand for the copies of the thread that holds them.
        NvgpuDeviceAsyncCopy | NvgpuDeviceAsyncCreateGroup | NvgpuDeviceAsyncWait => PER_THREAD,

        // These only compute an address or a descriptor, the same on every thread.
        NvgpuMbarrierCreate | NvgpuMbarrierGet | NvgpuWarpgroupGenerateDescriptor => ALONE.untouched(),

        NvgpuRcp => ALONE,
        NvgpuMbarrierInit | NvgpuMbarrierTestWait | NvgpuMbarrierTryWaitParity => ALONE,
        NvgpuMbarrierArrive | NvgpuMbarrierArriveExpectTx | NvgpuMbarrierArriveNocomplete => ALONE,
        NvgpuTmaAsyncLoad | NvgpuTmaAsyncStore | NvgpuTmaFenceDescriptor | NvgpuTmaPrefetchDescriptor => {
            ALONE
        }

        NvgpuTmaCreateDescriptor => refused("it calls the driver on the host"),
        _ => return None,
    })
}

/// Cancelling takes a cluster out of the grid, and its iterations with it.
pub(super) const STEALS_BLOCKS: Meaning =
    refused("it takes over other blocks, whose iterations would then not run");

pub(super) fn nvvm(kind: OpKind) -> Option<Meaning> {
    Some(match kind {
        NvvmClusterArrive | NvvmClusterArriveRelaxed | NvvmClusterWait => CLUSTER,
        NvvmBarrier | NvvmBarrier0 | NvvmBarrierArrive => BLOCK,

        NvvmSetmaxregister | NvvmWgmmaMmaAsync | NvvmWgmmaFenceAligned => WARPGROUP,
        NvvmWgmmaCommitGroupSyncAligned | NvvmWgmmaWaitGroupSyncAligned => WARPGROUP,

        NvvmBarWarpSync | NvvmElectSync | NvvmMatchSync | NvvmReduxSync | NvvmShflSync | NvvmVoteSync => WARP,
        NvvmLdmatrix | NvvmStmatrix | NvvmWmmaLoad | NvvmWmmaMma | NvvmWmmaStore => WARP,
        NvvmMmaSync | NvvmMmaSpSync | NvvmMmaBlockScale | NvvmMmaSpBlockScale => WARP,
        NvvmTcgen05Alloc | NvvmTcgen05Dealloc | NvvmTcgen05RelinquishAllocPermit => WARP,
        NvvmTcgen05Ld | NvvmTcgen05St | NvvmTcgen05Wait => WARP,

        NvvmReadPtxSregWarpid => PER_WARP,
        NvvmCpAsyncCommitGroup | NvvmCpAsyncWaitGroup => WAIT,
        NvvmCpAsyncBulkCommitGroup | NvvmCpAsyncBulkWaitGroup => WAIT,
        NvvmExit => EXIT,

        NvvmCpAsyncSharedGlobal | NvvmCpAsyncMbarrierArrive | NvvmStBulk | NvvmPrefetch => ALONE,
        NvvmCpAsyncBulkGlobalSharedCta | NvvmCpAsyncBulkPrefetch => ALONE,
        NvvmCpAsyncBulkSharedClusterGlobal | NvvmCpAsyncBulkSharedClusterSharedCta => ALONE,
        NvvmTcgen05Commit | NvvmTcgen05Cp | NvvmTcgen05Fence | NvvmTcgen05Shift => ALONE,
        NvvmMemoryBarrier | NvvmGriddepcontrol | NvvmMapa | NvvmPrmt | NvvmRcpApproxFtzF => ALONE,
        NvvmDotAccumulate2way | NvvmDotAccumulate4way => ALONE,
        NvvmBreakpoint | NvvmNanosleep | NvvmPmevent => ALONE,
        // Like `llvm.inline_asm`, it is taken for sequential code that may touch any memory.
        NvvmInlinePtx => ALONE,
        // A clock differs between threads, but it does not tell them apart: any one reading is right.
        NvvmReadPtxSregClock | NvvmReadPtxSregClock64 => ALONE,
        NvvmReadPtxSregGlobaltimer | NvvmReadPtxSregGlobaltimerLo => ALONE,
        NvvmReadPtxSregSmid | NvvmReadPtxSregNsmid | NvvmReadPtxSregNwarpid | NvvmReadPtxSregGridid => ALONE,
        NvvmReadPtxSregClusterCtarank | NvvmReadPtxSregClusterNctarank => ALONE,
        NvvmReadPtxSregAggrSmemSize | NvvmReadPtxSregDynamicSmemSize | NvvmReadPtxSregTotalSmemSize => ALONE,

        NvvmClusterlaunchcontrolTryCancel | NvvmClusterlaunchcontrolQueryCancel => STEALS_BLOCKS,
        _ => return by_family(NVVM_FAMILIES, without_dialect(kind)),
    })
}

const NVVM_FAMILIES: &[Family] = &[
    family("read.ptx.sreg.lanemask.", PER_THREAD),
    family("read.ptx.sreg.envreg", ALONE),
    family("convert.", ALONE),
    family("cp.async.bulk.tensor.", ALONE),
    family("fence.", ALONE),
    family("mbarrier.", ALONE),
    family("tcgen05.mma", ALONE),
];
