//! Stock's conversions merge blocks that look alike, which would join lanes that a branch parted.
//! So each op that may involve other lanes is made to look unlike any other.

use crate::{emit::EXIT, lanes::is_convergent};
use warpbound_ir::Op;
use warpbound_ops::{OpKind, prelude::*};

/// A number that no other op of the module has.
const SITE: &str = "wb.site";

/// Numbers the ops that must not be merged.
pub fn mark(device: Op<'_>) {
    let is_call = |op: Op<'_>| matches!(op.kind(), OpKind::FuncCall | OpKind::LlvmCall);
    let sites = device.find(|op| is_convergent(op) || is_call(op) || op.has(EXIT));
    for (number, op) in sites.into_iter().enumerate() {
        op.set_attr(SITE, device.context().i64(number as i64));
    }
}

/// Undoes [`mark`].
pub fn unmark(device: Op<'_>) {
    for op in device.find(|op| op.has(SITE)) {
        op.remove_attr(SITE);
    }
}
