//! Carries out a plan. Nothing here can fail.

mod blocks;
mod threads;

use crate::{
    forall::{PARALLEL, is_block_loop, sequentialize_all},
    launch::{BLOCKS_SPREAD, Kernel, POSTPONED_BLOCK},
    planning::{Planned, Threads},
    site::SINGLE,
};
use blocks::{launch_around, spread_block_loop};
use threads::rewrite_threads;
use warpbound_ir::{Context, Op};
use warpbound_ops::{Dialect, neutral::NAMED_BARRIER_DIALECT, prelude::*, scf};

/// The dialects that mapping creates ops of.
const DIALECTS: &[Dialect] = &[
    Dialect::Arith,
    Dialect::Gpu,
    Dialect::Math,
    Dialect::Memref,
    NAMED_BARRIER_DIALECT,
    Dialect::Scf,
    Dialect::Simt,
];

/// Loads the dialects that mapping needs. Not while other threads use the context.
pub fn load_dialects(context: Context<'_>) {
    context.load(DIALECTS);
}

/// Rewrites one site. Returns its launch or kernel, unless it was an empty loop.
pub fn rewrite_site(mut planned: Planned<'_>, warp_size: u64) -> Option<Op<'_>> {
    for warning in planned.take_warnings() {
        warning.warn();
    }
    let site = planned.site;
    let nest = &planned.nest;
    if nest.empty_loops.contains(&site.op) {
        site.op.erase();
        return None;
    }
    if let Some(launch) = site.launch() {
        resize(launch, &planned);
    }
    let kernel = site.kernel.unwrap_or_else(|| launch_around(&planned));

    // From the inside out, while the outer loops still hold their bodies.
    let threads = planned.threads.mapped();
    if let Some(threads) = threads {
        rewrite_threads(kernel, nest, &threads.plan, warp_size);
    }
    for spread in &planned.grid.loops {
        spread_block_loop(nest.block_loop(spread.id), &spread.plan);
    }
    for empty in &nest.empty_loops {
        empty.erase();
    }
    unmap_inner_block_loops(kernel);
    if threads.is_some() {
        finish_remaining_loops(kernel);
    } else if kernel.is_launch() && !site.has_many_threads {
        kernel.op().set_attr(BLOCKS_SPREAD, kernel.op().context().unit());
    }
    Some(kernel.op())
}

/// Gives an existing launch the planned sizes.
fn resize<'a>(launch: Kernel<'a>, planned: &Planned<'a>) {
    if let Some(shape) = planned.grid.shape {
        launch.set_grid(shape);
    }
    let op = launch.op();
    match &planned.threads {
        Threads::Mapped(threads) => {
            launch.set_block(threads.plan.shape);
            op.remove_attr(POSTPONED_BLOCK);
        }
        Threads::Postponed { block } => {
            launch.set_block(SINGLE);
            op.set_attr(POSTPONED_BLOCK, op.context().i64s(&block.map(|size| size as i64)));
        }
        Threads::Unmapped => {}
    }
}

/// The grid is taken, so a later step must not spread the block loops that were inside others.
fn unmap_inner_block_loops(kernel: Kernel<'_>) {
    for op in kernel.op().find(is_block_loop) {
        op.remove_attr(scf::Forall::MAPPING);
        op.set_attr(PARALLEL, op.context().unit());
    }
}

/// After the last step, the loops that were not spread run in sequence, and no marks are needed.
fn finish_remaining_loops(kernel: Kernel<'_>) {
    sequentialize_all(kernel.op());
    kernel.op().remove_attr(BLOCKS_SPREAD);
    for op in kernel.op().find(|op| op.dialect() == Dialect::Scf) {
        op.remove_attr(PARALLEL);
    }
}
