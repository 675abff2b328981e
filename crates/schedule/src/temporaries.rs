//! Frees the buffers that host code only uses for a while.

use crate::host::find_on_host;
use warpbound_ir::{Builder, EffectKind, Op, Use, Value};
use warpbound_ops::{Dialect, Typed, memref, prelude::*};

/// Frees each buffer at the end of the block that allocates it, unless it may live longer.
pub(crate) fn free_all(module: Op<'_>) {
    for allocation in find_on_host(module, |op| op.is::<memref::Alloc>()) {
        let buffer = allocation.result(0);
        let Some(block) = allocation.block() else { continue };
        // In a region of several blocks, a later one may use it.
        let is_only_block = block.region().blocks().len() == 1;
        if let Some(end) = block.terminator().filter(|_| is_only_block && !may_escape(buffer)) {
            memref::Dealloc::new(Builder::before(end).located(allocation.location()), buffer).build();
        }
    }
}

fn may_escape(buffer: Value<'_>) -> bool {
    let mut aliases = vec![buffer];
    while let Some(alias) = aliases.pop() {
        for operand in alias.uses() {
            if operand.user.view_source() == Some(alias) {
                aliases.push(operand.user.result(0));
            } else if !only_accesses(operand) {
                return true;
            }
        }
    }
    false
}

/// Whether an op is done with a buffer when it ends.
fn only_accesses(operand: Use<'_>) -> bool {
    let user = operand.user;
    match user.typed() {
        Typed::MemrefDim(_) => true,
        Typed::MemrefStore(store) => operand == store.memref_use(),
        // These may go on after the op, as an asynchronous copy does.
        _ if user.dialect() == Dialect::Gpu || user.dialect() == Dialect::Other => false,
        _ => {
            let effects = user.effects().unwrap_or_default();
            let mut own = effects.iter().filter(|effect| effect.on == Some(operand.value())).peekable();
            let is_access = |kind| matches!(kind, EffectKind::Read | EffectKind::Write);
            let gives_buffer = user.results().iter().any(|result| result.ty().is_memref());
            // A linalg op declares no effect on an operand that only gives it sizes.
            let declares = own.peek().is_some() || user.dialect() == Dialect::Linalg;
            declares && own.all(|effect| is_access(effect.kind)) && !gives_buffer
        }
    }
}
