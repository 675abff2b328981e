//! The barrier that a shared buffer needs before its storage is used again.

use super::aliases::with_aliases;
use warpbound_analysis::{
    branches::{block_holding, dominated_by, reachable},
    effects::Summaries,
};
use warpbound_ir::{Block, Builder, Op};
use warpbound_ops::{Group, Id, IdKind, OpKind, gpu, neutral::named_barrier, prelude::*, simt};
use warpbound_plan::Unit;

/// The last of a block's named barriers. Hand-written code tends to count its own from the first.
const LAST_NAMED_BARRIER: i64 = 15;
/// The lanes of a warp, on every chip that has warpgroups.
const WARP_SIZE: u64 = 32;

/// Each call or turn makes a new buffer, but gets the same storage, which other threads may still
/// be using. Those that meet after the allocation all reach it, so they can meet there too.
pub fn wait_for_earlier_users<'a>(allocation: Op<'a>, summaries: &mut Summaries<'a>) {
    let aliases = with_aliases(vec![allocation.result(0)]);
    // A buffer that leaves a branch is used after it, and so the branch stands for the allocation.
    let gives_buffer = |op: &Op<'a>| op.results().iter().any(|result| aliases.contains(result));
    let start = allocation.ancestors().take_while(gives_buffer).last().unwrap_or(allocation);
    let mut later: Vec<_> = std::iter::successors(start.next(), |op| op.next()).collect();
    if has_barrier_after_last_use(start, &later) {
        return;
    }
    let users: Vec<_> = aliases.iter().flat_map(|alias| alias.users()).collect();
    let other_blocks = start.block().map(|block| blocks_before_uses(block, &users)).unwrap_or_default();
    let has_last_barrier = other_blocks.is_empty() && ends_with_barrier(&later, summaries);
    later.extend(other_blocks.into_iter().flat_map(Block::ops));

    let at = Builder::before(start);
    let widest_meeting = later.iter().filter_map(|&op| summaries.within(op).collective).max();
    match widest_meeting {
        Some(Group::Block | Group::Cluster) if !has_last_barrier => {
            gpu::Barrier::new(at).build();
        }
        Some(Group::Warpgroup) => meet_warpgroup(at),
        Some(Group::Warp) => {
            // The lanes that the code itself names, or else all that are here.
            let named = later.iter().find_map(|op| op.cast::<simt::SyncLanes>()?.mask().constant());
            let lanes = match named {
                Some(mask) => at.int(at.context.int(u64::BITS), mask),
                None => simt::LaneMask::new(at).value(),
            };
            simt::SyncLanes::new(at, lanes).build();
        }
        Some(Group::Block | Group::Cluster | Group::Thread) | None => {}
    }
}

/// The other blocks that only `start` leads to, and that lead to one of `users` in the same turn.
fn blocks_before_uses<'a>(start: Block<'a>, users: &[Op<'a>]) -> Vec<Block<'a>> {
    let mut using: Vec<_> = users.iter().filter_map(|&user| block_holding(start.region(), user)).collect();
    using.retain(|&block| block != start);
    if using.is_empty() {
        return Vec::new();
    }
    let mut blocks = dominated_by(start);
    blocks.retain(|&block| {
        let ahead = reachable(vec![block], Some(start));
        using.iter().any(|block| ahead.contains(block))
    });
    blocks
}

/// Makes the threads of each warpgroup meet at a named barrier of their own.
fn meet_warpgroup(at: Builder<'_>) {
    let i32 = at.context.int(i32::BITS);
    let width = Unit::Warpgroup.width(WARP_SIZE);
    let warp = Id { kind: IdKind::Subgroup, axis: 0 }.build(at, None);
    let warpgroup = at.with_constant(OpKind::ArithDivui, warp, (width / WARP_SIZE) as i64);
    let name = at.binary(OpKind::ArithSubi, at.index(LAST_NAMED_BARRIER), warpgroup);
    named_barrier(at, at.resize_unsigned(name, i32), at.int(i32, width as i64));
}

/// Whether one of the `later` ops of the allocation's block is a barrier that follows every use.
fn has_barrier_after_last_use<'a>(allocation: Op<'a>, later: &[Op<'a>]) -> bool {
    let mut remaining_users: Vec<_> =
        allocation.results().into_iter().flat_map(|result| result.users()).collect();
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
