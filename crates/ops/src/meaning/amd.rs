//! The rows of `amdgpu` and `rocdl`, after AMD's ISA manuals.
//!
//! An instruction that reads another lane's registers is a collective of the wave.

use super::{ALONE, BLOCK, Family, Meaning, PER_THREAD, WAIT, WARP, by_family, family, without_dialect};
use crate::{OpKind, OpKind::*};

/// A load straight into shared memory puts each lane's data at a place that depends on the lane.
pub(super) const LOAD_BY_LANE: Meaning = PER_THREAD;

pub(super) fn amdgpu(kind: OpKind) -> Option<Meaning> {
    Some(match kind {
        AmdgpuLdsBarrier => BLOCK,

        AmdgpuDpp | AmdgpuPermlaneSwap | AmdgpuSwizzleBitmode | AmdgpuTransposeLoad => WARP,
        AmdgpuMfma | AmdgpuScaledMfma | AmdgpuSparseMfma | AmdgpuWmma | AmdgpuScaledWmma => WARP,
        AmdgpuScaledExtPackedMatrix => WARP,

        AmdgpuGatherToLds => LOAD_BY_LANE,
        AmdgpuMemoryCounterWait => WAIT,

        AmdgpuExtPackedFp8 | AmdgpuScaledExtPacked | AmdgpuPackedScaledTrunc => ALONE,
        AmdgpuPackedStochRoundFp8 | AmdgpuPackedTrunc2xfp8 => ALONE,
        AmdgpuFatRawBufferCast | AmdgpuRawBufferLoad | AmdgpuRawBufferStore => ALONE,
        AmdgpuRawBufferAtomicCmpswap | AmdgpuRawBufferAtomicFadd | AmdgpuRawBufferAtomicFmax => ALONE,
        AmdgpuRawBufferAtomicSmax | AmdgpuRawBufferAtomicUmin => ALONE,
        AmdgpuMakeDmaBase | AmdgpuMakeDmaDescriptor | AmdgpuMakeGatherDmaBase => ALONE,
        AmdgpuMakeGatherDmaDescriptor | AmdgpuTensorLoadToLds | AmdgpuTensorStoreFromLds => ALONE,
        AmdgpuSchedBarrier => ALONE,
        _ => return None,
    })
}

pub(super) fn rocdl(kind: OpKind) -> Option<Meaning> {
    Some(match kind {
        RocdlBarrier | RocdlSWakeupBarrier | RocdlSGetBarrierState | RocdlSGetNamedBarrierState => BLOCK,

        RocdlBallot | RocdlReadfirstlane | RocdlReadlane | RocdlMbcntLo | RocdlMbcntHi => WARP,
        RocdlDsBpermute | RocdlDsSwizzle | RocdlUpdateDpp => WARP,
        RocdlPermlane16Swap | RocdlPermlane32Swap | RocdlPermlanex16 => WARP,

        RocdlLoadToLds | RocdlGlobalLoadLds | RocdlRawPtrBufferLoadLds => LOAD_BY_LANE,

        RocdlCos | RocdlSin | RocdlTanh | RocdlExp | RocdlExp2 | RocdlLog => ALONE,
        RocdlRcp | RocdlSqrt | RocdlFmed3 => ALONE,
        RocdlMakeBufferRsrc | RocdlFlatPrefetch | RocdlGlobalPrefetch => ALONE,
        // They count arrivals in memory, as NVIDIA's mbarriers do.
        RocdlDsAtomicAsyncBarrierArriveB64 | RocdlDsAtomicBarrierArriveRtnB64 => ALONE,
        RocdlSNop | RocdlSSetprio | RocdlSSleep => ALONE,
        RocdlSchedBarrier | RocdlSchedGroupBarrier | RocdlIglpOpt => ALONE,
        _ => return by_family(ROCDL_FAMILIES, without_dialect(kind)),
    })
}

const ROCDL_FAMILIES: &[Family] = &[
    family("s.barrier", BLOCK),
    family("mfma.", WARP),
    family("smfmac.", WARP),
    family("wmma.", WARP),
    // Loads that transpose among lanes.
    family("ds.load.tr", WARP),
    family("ds.read.tr", WARP),
    family("global.load.tr", WARP),
    // These take their scales from other lanes.
    family("cvt.scale.pk", WARP),
    family("s.wait", WAIT),
    family("cvt.", ALONE),
    family("cluster.load.async.to.lds.", ALONE),
    family("global.load.async.to.lds.", ALONE),
    family("raw.buffer.", ALONE),
    family("raw.ptr.buffer.", ALONE),
    family("tensor.load.to.lds", ALONE),
    family("tensor.store.from.lds", ALONE),
];
