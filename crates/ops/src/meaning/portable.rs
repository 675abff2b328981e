//! The rows of the ops that belong to no vendor.

use super::{ALONE, BLOCK, Meaning, SEQUENTIAL, WARP, refused};
use crate::{Dialect, OpKind, OpKind::*};

pub(super) fn sequential(kind: OpKind) -> Meaning {
    match kind {
        // These declare effects, or none, only to stay where they are.
        LlvmIntrAssume | FuncFunc | LlvmFunc => SEQUENTIAL.untouched(),
        // The mapper gives device buffers their storage, so freeing one orders nothing.
        MemrefDealloc => SEQUENTIAL.untouched(),
        // Only the ops inside control flow touch memory.
        _ if kind.dialect() == Dialect::Scf => SEQUENTIAL.untouched(),
        _ => SEQUENTIAL,
    }
}

pub(super) fn gpu(kind: OpKind) -> Option<Meaning> {
    Some(match kind {
        GpuBarrier | GpuAllReduce => BLOCK.untouched(),
        GpuShuffle | GpuRotate | GpuSubgroupReduce | GpuSubgroupBroadcast => WARP.untouched(),
        GpuWarpExecuteOnLane0 => WARP,
        GpuSubgroupMmaLoadMatrix | GpuSubgroupMmaStoreMatrix | GpuSubgroupMmaCompute => WARP,
        GpuSubgroupMmaConstantMatrix | GpuSubgroupMmaElementwise => WARP,
        GpuSubgroupMmaExtractThreadLocal | GpuSubgroupMmaInsertThreadLocal => WARP,

        GpuFunc => ALONE.untouched(),
        GpuReturn | GpuYield | GpuDynamicSharedMemory | GpuLaunchFunc | GpuBinary => ALONE,

        GpuModule | GpuLaunch | GpuTerminator | GpuPrintf => SEQUENTIAL,
        GpuAlloc | GpuDealloc | GpuMemcpy | GpuMemset | GpuWait => SEQUENTIAL,
        GpuHostRegister | GpuHostUnregister | GpuSetDefaultDevice => SEQUENTIAL,

        GpuCreateDnTensor | GpuDestroyDnTensor | GpuDestroySpMat | GpuSpmatGetSize => SPARSE,
        GpuCreateCoo | GpuCreateCooAos | GpuCreateCsr | GpuCreateCsc | GpuCreateBsr => SPARSE,
        GpuCreate2to4Spmat | GpuSetCsrPointers => SPARSE,
        GpuSpmv | GpuSpmvBufferSize | GpuSpmm | GpuSpmmBufferSize | GpuSddmm | GpuSddmmBufferSize => SPARSE,
        GpuSpgemmCreateDescr | GpuSpgemmDestroyDescr | GpuSpgemmCopy => SPARSE,
        GpuSpgemmWorkEstimationOrCompute => SPARSE,
        _ => return None,
    })
}

const SPARSE: Meaning = refused("it calls a library on the host");

pub(super) fn simt(kind: OpKind) -> Option<Meaning> {
    let row = match kind {
        SimtLaneMask | SimtBallot | SimtReadFirstLane | SimtShuffleIdx | SimtSyncLanes => WARP,
        SimtExit => Meaning { ends_thread: true, ..WARP },
        SimtSuspend => ALONE,
        _ => return None,
    };
    Some(row.untouched())
}
