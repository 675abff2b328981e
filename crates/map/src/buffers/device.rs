//! The buffers that mapping has not placed: those of device functions and hand-written kernels.

use super::buffer::{Buffer, Storage};
use crate::launch::Kernel;
use warpbound_analysis::{
    effects::{Summaries, is_allocation},
    ranges::Facts,
};
use warpbound_ir::{Builder, Diagnostic, Op, Symbols};
use warpbound_ops::{Group, OpKind, Space, gpu, memref, prelude::*, simt};

/// Gives every buffer of a `gpu.module` its place: shared if its type says so and threads can
/// share it, else private.
pub fn legalize_device_buffers(module: Op<'_>) -> Vec<Diagnostic<'_>> {
    let mut placer = Placer { module, summaries: Summaries::default(), symbols: None, errors: Vec::new() };
    for op in module.body().ops() {
        if op.is_function() {
            placer.place_buffers_of(op);
        }
    }
    placer.errors
}

/// The work on one module.
struct Placer<'a> {
    module: Op<'a>,
    summaries: Summaries<'a>,
    /// The module's symbols, read when the first shared global is added.
    symbols: Option<Symbols<'a>>,
    errors: Vec<Diagnostic<'a>>,
}

impl<'a> Placer<'a> {
    fn place_buffers_of(&mut self, function: Op<'a>) {
        let mut allocations = Vec::new();
        for op in function.find(|op| is_allocation(op) || op.is::<memref::Dealloc>()) {
            if is_allocation(op) {
                allocations.push(op);
            } else {
                op.erase();
            }
        }
        if allocations.is_empty() {
            return;
        }
        // Threads that never meet in a function call it one by one, and each call needs its own buffer.
        let can_share = function.is_kernel() || self.summaries.within(function).collective.is_some();
        let mut facts = Facts::of(function);
        for op in allocations {
            let outcome = Buffer::read(op, &mut facts).and_then(|buffer| {
                let is_shared = can_share && buffer.space() == Space::Workgroup;
                self.place(&buffer, if is_shared { Storage::Shared } else { Storage::Private }, function)
            });
            if let Err(error) = outcome {
                self.errors.push(error);
            }
        }
    }

    fn place(
        &mut self,
        buffer: &Buffer<'a>,
        storage: Storage,
        function: Op<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        buffer.check_fits(storage)?;
        if storage == Storage::Private {
            buffer.move_to_private(function);
            return Ok(());
        }
        let is_made_once = function.is_kernel() && buffer.op.block() == Some(function.body());
        if !is_made_once {
            wait_for_earlier_users(buffer.op, &mut self.summaries);
        }
        if function.is::<gpu::Func>() {
            buffer.move_to_shared(Kernel::of(function), None);
        } else {
            let symbols = self.symbols.get_or_insert_with(|| Symbols::of(self.module));
            buffer.move_to_shared_global(function, symbols);
        }
        Ok(())
    }
}

/// Each call or turn makes a new buffer, but gets the same storage, which other threads may still
/// be using. Those that meet after the allocation all reach it, so they can meet there too.
fn wait_for_earlier_users<'a>(allocation: Op<'a>, summaries: &mut Summaries<'a>) {
    let later: Vec<_> = std::iter::successors(allocation.next(), |op| op.next()).collect();
    if has_barrier_after_last_use(allocation, &later) {
        return;
    }
    let at = Builder::before(allocation);
    let widest_meeting = later.iter().filter_map(|&op| summaries.within(op).collective).max();
    match widest_meeting {
        Some(Group::Block | Group::Cluster) if !ends_with_barrier(&later, summaries) => {
            gpu::Barrier::new(at).build();
        }
        Some(Group::Warp) => {
            // The lanes that the code itself names, or else all that are here.
            let named = later.iter().find_map(|op| op.cast::<simt::SyncLanes>()?.mask().constant());
            let lanes = match named {
                Some(mask) => at.int(at.context.int(u64::BITS), mask),
                None => simt::LaneMask::new(at).value(),
            };
            simt::SyncLanes::new(at, lanes).build();
        }
        _ => {}
    }
}

/// Whether one of the `later` ops of the allocation's block is a barrier that follows every use.
fn has_barrier_after_last_use<'a>(allocation: Op<'a>, later: &[Op<'a>]) -> bool {
    let mut remaining_users = allocation.result(0).users();
    // Views and calls hide their accesses, so with those any later op may be one.
    if !remaining_users.iter().all(|user| matches!(user.kind(), OpKind::MemrefLoad | OpKind::MemrefStore)) {
        return false;
    }
    for op in later {
        remaining_users.retain(|&user| !op.contains(user));
        if remaining_users.is_empty() && op.is::<gpu::Barrier>() {
            return true;
        }
    }
    false
}

/// Whether one of `ops` is a barrier after which none touches memory.
fn ends_with_barrier<'a>(ops: &[Op<'a>], summaries: &mut Summaries<'a>) -> bool {
    for &op in ops.iter().rev() {
        if op.is::<gpu::Barrier>() {
            return true;
        }
        let summary = summaries.within(op);
        if summary.reads || summary.writes {
            return false;
        }
    }
    false
}
