//! Keeping stock's tiling ops from payloads that give them fewer loops than they return.
//!
//! Those ops read past the end of their list of loops then. So while a script runs, each gets its
//! target through a *guard*: one of our ops, marked to only check the payload and hand it on.

use warpbound_ir::{Builder, Diagnostic, Op};
use warpbound_ops::{OpKind, prelude::*};

/// On a guard: the least number of dimensions that each payload op must have.
const LEAST_RANK: &str = "wb.least_rank";

/// Stock's ops that need a guard. They are of an extension that has no views.
const GUARDED: [&str; 2] = ["transform.structured.fuse", "transform.structured.tile_using_forall"];
/// The attributes that give them a size for each dimension, where 0 makes no loop.
const SIZES: [&str; 2] = ["static_tile_sizes", "static_num_threads"];

/// Puts a guard before `op`, if it needs one.
pub fn add_guard(op: Op<'_>) {
    if !GUARDED.contains(&op.name()) {
        return;
    }
    let target = op.operand(0);
    let guard = Builder::before(op)
        .of_kind(OpKind::TransformWbMapForallToBlocks, &[target])
        .attr(LEAST_RANK, op.context().i64(least_rank(op)));
    op.set_operand(0, guard.value(target.ty()));
}

/// Whether `op` is a guard.
pub fn is_guard(op: Op<'_>) -> bool {
    op.kind() == OpKind::TransformWbMapForallToBlocks && op.has(LEAST_RANK)
}

/// Undoes [`add_guard`].
pub fn remove_guard(guard: Op<'_>) {
    guard.replace_with(&guard.operands());
}

/// Applies a guard to its payload.
pub fn check_payload<'a>(guard: Op<'a>, targets: &[Op<'a>]) -> Result<(), Diagnostic<'a>> {
    let least = guard.int(LEAST_RANK).unwrap_or(0);
    for &target in targets {
        if let Some(rank) = rank_of(target).filter(|&rank| (rank as i64) < least) {
            let message = format!(
                "these sizes make fewer loops than this op returns: it needs a size other than 0 for each, \
                and its target has {rank} dimensions"
            );
            return Err(guard.error(message).note(target.location(), "when applied to this payload op"));
        }
    }
    Ok(())
}

/// How many dimensions it takes for `tiling` to make the loops that it returns.
fn least_rank(tiling: Op<'_>) -> i64 {
    // One result is the tiled op, and each of the others a loop.
    let Some(last_loop) = tiling.result_count().checked_sub(2) else { return 0 };
    let sizes: Vec<_> = SIZES.iter().filter_map(|name| tiling.ints(name)).flatten().collect();
    // Sizes that come in one handle are not known yet.
    if sizes.is_empty() && tiling.operand_count() > 1 {
        return 1;
    }
    let mut ranks_with_loops = (1..).zip(sizes).filter(|&(_, size)| size != 0).map(|(rank, _)| rank);
    ranks_with_loops.nth(last_loop).unwrap_or(i64::MAX)
}

/// The dimensions that `op` can be tiled along, if it works on tensors or buffers.
fn rank_of(op: Op<'_>) -> Option<usize> {
    if let Some(maps) = op.indexing_maps() {
        return Some(maps.first()?.dimensions);
    }
    // Padding, packing and softmax go over the smaller of their source and their result.
    let shapes = op.operands().into_iter().filter_map(|operand| {
        let ty = operand.ty();
        ty.tensor().map(|tensor| tensor.shape).or_else(|| Some(ty.memref()?.shape))
    });
    shapes.map(|shape| shape.len()).min()
}
