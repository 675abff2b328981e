//! Refuses the ops that a chip lacks, and names the first chip to have each. LLVM would emit those that
//! become inline assembly, which it does not read. It refuses the ops that are not here by itself.

use warpbound_ir::{Diagnostic, Failed, Op, report};
use warpbound_ops::{OpKind, nvvm, prelude::*};
use warpbound_target::Target;

/// The chips that have an instruction.
#[derive(Clone, Copy)]
enum Chips {
    /// This generation, and all later ones.
    From(u32),
    /// The one of this name.
    Only(&'static str),
}

/// Refuses each such op of a module.
pub fn refuse_missing(device: Op<'_>, target: Target) -> Result<(), Failed> {
    report(device.all().into_iter().filter_map(|op| check(op, target).err()))
}

fn check(op: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let needed = match chips_with(op) {
        Some(Chips::From(generation)) if target.generation() < generation => {
            format!("sm_{generation} or later")
        }
        Some(Chips::Only(chip)) if target.chip() != chip => chip.into(),
        _ => return Ok(()),
    };
    Err(op.error(format!("{} cannot be compiled for {target}: it needs {needed}", op.name())))
}

fn chips_with(op: Op<'_>) -> Option<Chips> {
    use OpKind::*;
    Some(match op.kind() {
        NvvmWmmaLoad | NvvmWmmaMma | NvvmWmmaStore => Chips::From(70),
        NvvmLdmatrix | NvgpuLdmatrix => Chips::From(75),
        NvvmStmatrix => Chips::From(90),
        NvvmConvertF32x2ToBf16x2 | NvvmConvertF32x2ToF16x2 => Chips::From(80),
        NvgpuDeviceAsyncCopy | NvgpuDeviceAsyncCreateGroup | NvgpuDeviceAsyncWait => Chips::From(80),
        NvvmCpAsyncSharedGlobal | NvvmCpAsyncCommitGroup | NvvmCpAsyncWaitGroup => Chips::From(80),
        NvvmMbarrierInit | NvvmMbarrierInval | NvgpuMbarrierInit | NvvmCpAsyncMbarrierArrive => {
            Chips::From(80)
        }
        NvvmMbarrierArrive | NvvmMbarrierArriveNocomplete | NvvmMbarrierArriveDropNocomplete => {
            Chips::From(80)
        }
        NvgpuMbarrierArrive | NvgpuMbarrierArriveNocomplete => Chips::From(80),
        NvvmMbarrierTestWait | NvgpuMbarrierTestWait => Chips::From(80),
        NvvmMbarrierArriveExpectTx | NvgpuMbarrierArriveExpectTx | NvvmMbarrierArriveDropExpectTx => {
            Chips::From(90)
        }
        NvvmMbarrierExpectTx | NvvmMbarrierCompleteTx | NvvmFenceMbarrierInit | NvvmElectSync => {
            Chips::From(90)
        }
        NvvmMbarrierTryWait | NvvmMbarrierTryWaitParity | NvgpuMbarrierTryWaitParity => Chips::From(90),
        NvvmCpAsyncBulkTensorSharedClusterGlobal | NvgpuTmaAsyncLoad => Chips::From(90),
        NvvmCpAsyncBulkTensorGlobalSharedCta | NvgpuTmaAsyncStore => Chips::From(90),
        NvvmCpAsyncBulkTensorReduce | NvvmCpAsyncBulkTensorPrefetch | NvvmCpAsyncBulkPrefetch => {
            Chips::From(90)
        }
        NvvmCpAsyncBulkSharedClusterGlobal | NvvmCpAsyncBulkSharedClusterSharedCta => Chips::From(90),
        NvvmCpAsyncBulkGlobalSharedCta | NvvmCpAsyncBulkCommitGroup | NvvmCpAsyncBulkWaitGroup => {
            Chips::From(90)
        }
        NvgpuTmaPrefetchDescriptor | NvgpuTmaFenceDescriptor => Chips::From(90),
        NvvmPrefetch if op.has(nvvm::Prefetch::TENSORMAP) => Chips::From(90),
        NvvmClusterArrive | NvvmClusterArriveRelaxed | NvvmClusterWait | NvvmMapa => Chips::From(90),
        NvvmWgmmaFenceAligned | NvvmWgmmaCommitGroupSyncAligned | NvvmWgmmaWaitGroupSyncAligned => {
            Chips::Only("sm_90a")
        }
        NvvmWgmmaMmaAsync | NvgpuWarpgroupMma => Chips::Only("sm_90a"),
        _ => return None,
    })
}
