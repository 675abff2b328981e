//! Whether the size of a block is given, must be kept, or is the planner's to choose.

use super::sizes::{SizeReason, check_limits, reads_ids, refuse_resize};
use crate::{
    launch::{Kernel, POSTPONED_BLOCK},
    options::{Options, shape_of},
    site::{SINGLE, Site},
};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::IdKind;
use warpbound_plan::BlockRequest;

/// The ids and sizes that depend on the shape of the block.
const SHAPE_IDS: [IdKind; 3] = [IdKind::Thread, IdKind::BlockDim, IdKind::Global];

/// What to ask of the planner.
pub struct BlockChoice {
    /// The request.
    pub request: BlockRequest,
    /// Why the block will have its size.
    pub reason: SizeReason,
}

/// Decides what is fixed about the block of a site. `keeps_one_thread` is an effect that a larger
/// block would change.
pub fn choose_block<'a>(
    site: Site<'a>,
    options: &Options,
    keeps_one_thread: Option<Op<'a>>,
    summaries: &mut Summaries<'a>,
) -> Result<BlockChoice, Diagnostic<'a>> {
    let mut shape = options.block_shape();
    let mut reason = if shape.is_some() { SizeReason::Given } else { SizeReason::FitsLoops };
    if let Some(kernel) = site.kernel {
        if let Some(effect) = keeps_one_thread {
            if let Some(given) = shape.filter(|&given| given != SINGLE) {
                return Err(refuse_resize(site, "block", given, effect));
            }
            shape = Some(SINGLE);
            reason = SizeReason::KeptForOtherCode;
        } else if kernel.is_launch() && !site.has_many_threads {
            // A launch of one thread for each block is sequential code, and grows under the once rule.
            check_can_grow(kernel)?;
            shape = shape.or_else(|| shape_of(&site.op.ints(POSTPONED_BLOCK)?));
        } else if let Some(given) = shape {
            check_resize(site, kernel, given, summaries)?;
        } else {
            let message = "mapping loops needs a block size that is a positive constant, or block_dims";
            shape = Some(kernel.block().ok_or_else(|| site.op.error(message))?);
            reason = SizeReason::Kept;
        }
    }

    let limits = options.limits();
    check_limits(site, &limits, SINGLE, shape.unwrap_or(SINGLE))?;
    let request = BlockRequest {
        shape,
        warp_size: options.lanes(),
        limits,
        has_named_barriers: options.target.is_some_and(|target| target.has_named_barriers()),
        synchronizes: !options.omits_barriers,
        may_fold: !reads_ids(site, &SHAPE_IDS, summaries),
        shared_bytes: site.kernel.map_or(0, Kernel::shared_bytes),
    };
    Ok(BlockChoice { request, reason })
}

/// A private buffer of the launch is one buffer to sequential code, but would become one for each thread.
fn check_can_grow(launch: Kernel<'_>) -> Result<(), Diagnostic<'_>> {
    match launch.arguments().private.iter().find(|buffer| buffer.is_used()) {
        Some(buffer) => Err(buffer.location().error(
            "a launch with a private buffer cannot grow from one thread: use memref.alloca in its body",
        )),
        None => Ok(()),
    }
}

/// Every thread runs the code outside the loops, so only code that does not count them allows
/// another size. A function's size is a promise of its callers, and never changes.
fn check_resize<'a>(
    site: Site<'a>,
    kernel: Kernel<'a>,
    shape: [u64; 3],
    summaries: &mut Summaries<'a>,
) -> Result<(), Diagnostic<'a>> {
    if kernel.block() == Some(shape) {
        return Ok(());
    }
    if !kernel.is_launch() {
        return Err(site
            .op
            .error(format!("block size {shape:?} is not the known_block_size of this kernel")));
    }
    match site.ops_outside_loops().into_iter().find(|&op| summaries.of(op).depends_on_size(op)) {
        Some(effect) => Err(refuse_resize(site, "block", shape, effect)),
        None => Ok(()),
    }
}
