//! The NVVM ops that must become inline assembly.

use warpbound_ir::Op;
use warpbound_ops::{Typed, prelude::*};

/// Stock's pass that makes the assembly.
pub const PASS: &str = "convert-nvvm-to-llvm";

/// Whether `op` has no intrinsic, or has a predicate, which translation to LLVM IR would drop.
pub fn is_needed_for(op: Op<'_>) -> bool {
    match op.typed() {
        Typed::NvvmInlinePtx(_) | Typed::NvvmMbarrierTryWaitParity(_) | Typed::NvvmWgmmaMmaAsync(_) => true,
        Typed::NvvmMbarrierInit(op) => op.predicate().is_some(),
        Typed::NvvmMbarrierArriveExpectTx(op) => op.predicate().is_some(),
        Typed::NvvmCpAsyncBulkTensorSharedClusterGlobal(op) => op.predicate().is_some(),
        Typed::NvvmCpAsyncBulkTensorGlobalSharedCta(op) => op.predicate().is_some(),
        Typed::NvvmPrefetch(op) => op.predicate().is_some(),
        _ => false,
    }
}
