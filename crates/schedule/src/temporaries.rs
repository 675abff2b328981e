//! Frees the buffers of tensors that host code only uses for a while.

use crate::{boundary::Boundaries, host::find_on_host};
use warpbound_ir::{Block, Builder, EffectKind, Op, Use, Value};
use warpbound_ops::{Dialect, Typed, memref, prelude::*};

/// Frees each at the end of the block that makes it, unless it may be needed for longer.
pub(crate) fn free_all(module: Op<'_>, boundaries: &Boundaries) {
    let is_fresh = |&buffer: &Value<'_>| boundaries.is_fresh(buffer);
    for op in find_on_host(module, |op| op.results().iter().any(is_fresh)) {
        let Some(block) = op.block() else { continue };
        let Some(end) = block.terminator() else { continue };
        for buffer in op.results().into_iter().filter(is_fresh) {
            if is_done_with(buffer, block, boundaries) {
                memref::Dealloc::new(Builder::before(end).located(op.location()), buffer).build();
            }
        }
    }
}

/// Whether every use of a buffer, and of its views, is over when `block` ends.
fn is_done_with<'a>(buffer: Value<'a>, block: Block<'a>, boundaries: &Boundaries) -> bool {
    let mut aliases = vec![buffer];
    while let Some(alias) = aliases.pop() {
        for operand in alias.uses() {
            if !ends_within(operand.user, block) {
                return false;
            }
            if operand.user.view_source() == Some(alias) {
                aliases.push(operand.user.result(0));
            } else if !only_accesses(operand) && !boundaries.is_only_read(operand) {
                return false;
            }
        }
    }
    true
}

/// Whether `op` is in `block`, under nothing but control flow that waits for it. An asynchronous
/// launch does not.
fn ends_within<'a>(mut op: Op<'a>, block: Block<'a>) -> bool {
    while op.block() != Some(block) {
        match op.parent() {
            Some(outer) if matches!(outer.dialect(), Dialect::Scf | Dialect::Affine | Dialect::Linalg) => {
                op = outer
            }
            _ => return false,
        }
    }
    true
}

/// Whether an op reads or writes a buffer, and keeps nothing of it.
fn only_accesses(operand: Use<'_>) -> bool {
    match operand.user.typed() {
        Typed::MemrefDim(_) | Typed::MemrefLoad(_) | Typed::MemrefCopy(_) => true,
        Typed::MemrefStore(store) => operand == store.memref_use(),
        _ => match operand.user.dialect() {
            Dialect::Linalg => true,
            Dialect::Vector => declares_access(operand),
            _ => false,
        },
    }
}

fn declares_access(operand: Use<'_>) -> bool {
    let effects = operand.user.effects().unwrap_or_default();
    let mut own = effects.iter().filter(|effect| effect.on == Some(operand.value()));
    own.any(|effect| matches!(effect.kind, EffectKind::Read | EffectKind::Write))
}
