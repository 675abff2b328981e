//! Fits code to the host, which has one address space and one thread, and keeps it clear of what
//! stock's conversions fail on.

use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Typed, arith::AtomicRMWKind, memref, prelude::*, scf};

/// Stock conversions would leave them as they are.
pub fn drop_unreachable_blocks(root: Op<'_>) {
    let innermost_first = root.find(|op| op.region_count() > 0).into_iter().rev();
    for region in innermost_first.flat_map(Op::regions) {
        let reachable: FxHashSet<_> = region.blocks_in_flow_order().into_iter().collect();
        for block in region.blocks() {
            if !reachable.contains(&block) {
                block.erase();
            }
        }
    }
}

/// An `scf.forall` of no dimensions runs its body once. Stock's conversion crashes on it.
pub fn inline_loops_of_rank_zero(root: Op<'_>) {
    for forall in root.find_all::<scf::Forall>() {
        if !forall.static_step().is_empty() {
            continue;
        }
        let at = Builder::before(*forall);
        for op in forall.body().ops() {
            if !op.is::<scf::ForallInParallel>() {
                at.take(op);
            }
        }
        forall.erase();
    }
}

/// Makes a load and a store of each atomic update that stock cannot lower.
pub fn replace_atomics(root: Op<'_>) {
    for op in root.all() {
        match op.typed() {
            Typed::MemrefGenericAtomicRmw(update) => {
                replace_update(op, update.memref(), &update.indices(), |at, old| {
                    at.inline(op.body(), &[old])
                });
            }
            Typed::MemrefAtomicRmw(update) => {
                let multiply = match update.kind() {
                    AtomicRMWKind::Mulf => OpKind::ArithMulf,
                    AtomicRMWKind::Muli => OpKind::ArithMuli,
                    _ => continue,
                };
                replace_update(op, update.memref(), &update.indices(), |at, old| {
                    at.binary(multiply, old, update.value())
                });
            }
            _ => {}
        }
    }
}

/// `compute` makes the value to store from the one that was there.
fn replace_update<'a>(
    update: Op<'a>,
    buffer: Value<'a>,
    indices: &[Value<'a>],
    compute: impl FnOnce(Builder<'a>, Value<'a>) -> Value<'a>,
) {
    let at = Builder::before(update);
    let old = memref::Load::new(at, update.result(0).ty(), buffer, indices).value();
    let updated = compute(at, old);
    memref::Store::new(at, updated, buffer, indices).build();
    update.replace_with(&[old]);
}
