//! The ops that LLVM would emit for a chip that lacks them, mostly as inline assembly, which it does not
//! read. It refuses all others by itself.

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
        NvvmMbarrierInit | NvgpuMbarrierInit => Chips::From(80),
        NvvmMbarrierArriveExpectTx | NvgpuMbarrierArriveExpectTx => Chips::From(90),
        NvvmMbarrierTryWaitParity | NvgpuMbarrierTryWaitParity => Chips::From(90),
        NvvmCpAsyncBulkTensorSharedClusterGlobal | NvgpuTmaAsyncLoad => Chips::From(90),
        NvvmCpAsyncBulkTensorGlobalSharedCta | NvgpuTmaAsyncStore => Chips::From(90),
        NvvmCpAsyncBulkTensorReduce | NvgpuTmaPrefetchDescriptor => Chips::From(90),
        NvvmPrefetch if op.has(nvvm::Prefetch::TENSORMAP) => Chips::From(90),
        NvvmWgmmaMmaAsync | NvgpuWarpgroupMma => Chips::Only("sm_90a"),
        _ => return None,
    })
}
