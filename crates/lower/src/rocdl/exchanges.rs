//! The ops of `amdgpu` that move values among lanes. They take any type, but stock crashes on many.

use crate::{lanes::Site, types::without_sign};
use std::iter::zip;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, report};
use warpbound_ops::{OpKind, prelude::*};
use warpbound_target::Target;

/// Makes each such op of a module move only what one instruction can.
pub fn split_into_words(device: Op<'_>, target: Target) -> Result<(), Failed> {
    use OpKind::{AmdgpuDpp, AmdgpuPermlaneSwap, AmdgpuSwizzleBitmode};
    let ops = device.find(|op| matches!(op.kind(), AmdgpuDpp | AmdgpuPermlaneSwap | AmdgpuSwizzleBitmode));
    report(ops.into_iter().filter_map(|op| split(Site { op, at: Builder::before(op), target }).err()))
}

/// Every operand has the type of the result.
fn split(site: Site<'_>) -> Result<(), Diagnostic<'_>> {
    let Site { op, at, .. } = site;
    let ty = op.result(0).ty();
    let is_register = ty.vector().is_none() && !ty.is_index() && matches!(ty.scalar_bits(), Some(32 | 64));
    if is_register {
        return Ok(());
    }
    let signless = without_sign(ty);
    let operands = op.operands().into_iter().map(|operand| site.words_of(at.bridge(operand, signless)));
    let operands = operands.collect::<Result<Vec<_>, _>>()?;
    let mut moved = Vec::new();
    for (position, word) in operands[0].iter().enumerate() {
        let copy = at.copy(op);
        for (operand, words) in zip(0.., &operands) {
            copy.set_operand(operand, words[position]);
        }
        copy.result(0).set_type(word.ty());
        moved.push(copy.result(0));
    }
    op.replace_with(&[at.bridge(site.join_words(&moved, signless)?, ty)]);
    Ok(())
}
