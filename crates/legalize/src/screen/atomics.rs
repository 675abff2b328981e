//! Atomic updates of elements that LLVM cannot address on their own.

use crate::vectors::is_padded;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{OpKind, prelude::*};

/// Refuses an update of an element that is no power of two bytes.
pub fn check_width(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let is_update = matches!(op.kind(), OpKind::MemrefAtomicRmw | OpKind::MemrefGenericAtomicRmw);
    if is_update && is_padded(op.result(0).ty()) {
        let element = op.result(0).ty();
        return Err(op.error(format!("{element} cannot be updated atomically: use 8, 16, 32 or 64 bits")));
    }
    Ok(())
}
