//! The buffers that mapping has not placed: those of device functions and hand-written kernels.

use crate::{
    Buffer, Kernel,
    summary::{Callees, is_allocation},
};
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{Builder, Diagnostic, Op, Symbols};
use warpbound_ops::{Space, prelude::*};
use warpbound_plan::Unit;

/// Gives every buffer of a `gpu.module` its place: shared if its type says so and threads can
/// share it, else private.
pub fn legalize_device_buffers(module: Op<'_>) -> Vec<Diagnostic<'_>> {
    let (mut errors, mut callees, mut symbols) = (Vec::new(), Callees::default(), None);
    for function in module.body().ops().into_iter().filter(|op| op.is_function()) {
        let found = function.find(|op| is_allocation(op) || op.name() == "memref.dealloc");
        let (allocations, frees): (Vec<_>, Vec<_>) = found.into_iter().partition(|&op| is_allocation(op));
        frees.into_iter().for_each(Op::erase);
        if allocations.is_empty() {
            continue;
        }
        let can_share = function.is_kernel() || callees.within(function).collective.is_some();
        let mut facts = Facts::of(function);
        for op in allocations {
            let placed = Buffer::read(op, &mut facts).and_then(|buffer| {
                if buffer.space() != Space::Workgroup || !can_share {
                    return buffer.check(Space::Private).map(|buffer| buffer.privatize(function));
                }
                let buffer = buffer.check(Space::Workgroup)?;
                if !(function.is_kernel() && op.block() == Some(function.body())) {
                    wait_for_last_use(op, &mut callees);
                }
                if function.name() == "gpu.func" {
                    buffer.share(Kernel(function), 1, || op.result(0));
                } else {
                    buffer.share_globally(function, symbols.get_or_insert_with(|| Symbols::of(module)));
                }
                Ok(())
            });
            errors.extend(placed.err());
        }
    }
    errors
}

/// Each call or turn makes a new buffer, but gets the same storage, which other threads may still
/// be using. Those that meet after the allocation all reach it, so they can meet there too.
fn wait_for_last_use<'a>(allocation: Op<'a>, callees: &mut Callees<'a>) {
    let (at, later) = (Builder::before(allocation), std::iter::successors(allocation.next(), |op| op.next()));
    let (mut widest, mut is_settled, mut mask) = (None, false, None);
    // Views and calls hide their accesses, so with those any later op may be one.
    let mut users: Vec<_> = allocation.result(0).old_uses().into_iter().map(|entry| entry.0).collect();
    let is_plain = users.iter().all(|user| matches!(user.name(), "memref.load" | "memref.store"));
    for op in later {
        users.retain(|&user| !op.contains(user));
        if is_plain && users.is_empty() && op.name() == "gpu.barrier" {
            return;
        }
        let traits = callees.within(op);
        widest = widest.max(traits.collective);
        is_settled = op.name() == "gpu.barrier" || (is_settled && !traits.reads && !traits.writes);
        mask = mask.or((op.name() == "simt.sync_lanes").then(|| op.operand(0).constant()).flatten());
    }
    match widest {
        Some(Unit::Block) if !is_settled => _ = at.op("gpu.barrier", &[]).build(),
        Some(Unit::Warp) => {
            let i64 = at.context.int(64);
            let lanes =
                mask.map_or_else(|| at.op("simt.lane_mask", &[]).value(i64), |mask| at.int(i64, mask));
            at.op("simt.sync_lanes", &[lanes]).build();
        }
        _ => {}
    }
}
