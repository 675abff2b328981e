//! The `transform.wb` ops, and stock's two mapping ops served by them.

mod stock;
mod tiling;

pub use stock::{restore_stock, stand_in_for_stock};

use crate::{
    buffers::check_shared_globals,
    forall::unit_of,
    mapping::is_mapped,
    options::Options,
    planning::Phases,
    rewrite::load_dialects,
    site::Site,
    stages::{plan_all, rewrite_all},
};
use rustc_hash::FxHashSet;
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Attr, Diagnostic, Op};
use warpbound_ops::{
    OpKind, gpu,
    prelude::*,
    transform::{WbMapForallToBlocks as ToBlocks, WbMapNestedForallToThreads as ToThreads},
};
use warpbound_plan::Unit;
use warpbound_target::Target;

/// Applies either op, and gives the launches. `chip_of` gives the target that the payload itself names.
pub fn apply<'a>(
    transform: Op<'a>,
    targets: &[Op<'a>],
    chip_of: impl Fn(Op<'a>) -> Option<Target>,
) -> Result<Vec<Op<'a>>, Vec<Diagnostic<'a>>> {
    if tiling::is_guard(transform) {
        tiling::check_payload(transform, targets).map_err(|error| vec![error])?;
        return Ok(targets.to_vec());
    }
    let payload_chip = || chip_of(*targets.first()?);
    let options = read_options(transform, payload_chip).map_err(|message| vec![transform.error(message)])?;

    let mut sites = Vec::new();
    for &target in targets {
        let found = find_sites(transform, target).map_err(|misuse| {
            vec![transform.error(misuse).note(target.location(), "when applied to this payload op")]
        })?;
        sites.extend(found);
    }
    let mut seen = FxHashSet::default();
    sites.retain(|&site| seen.insert(site));

    let phases = if transform.is::<ToBlocks>() { Phases::Blocks } else { Phases::Both };
    load_dialects(transform.context());
    let mut summaries = Summaries::default();
    let modules: FxHashSet<_> =
        sites.iter().filter_map(|site| site.ancestors().find(|op| op.is_module())).collect();
    let errors: Vec<_> =
        modules.into_iter().flat_map(|module| check_shared_globals(module, &mut summaries)).collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    let plans = plan_all(&sites, &options, phases, &mut summaries)?;
    Ok(rewrite_all(plans, &options).launches)
}

/// The checked options of either op. They are read by name, since an op that stands in for stock's
/// may carry an option of the other as a discardable attribute.
fn read_options(transform: Op<'_>, payload_chip: impl FnOnce() -> Option<Target>) -> Result<Options, String> {
    let mut target = match transform.string(ToThreads::CHIP) {
        Some(name) => Some(Target::new(name).map_err(|error| error.to_string())?),
        None => payload_chip(),
    };
    // On a chip with two warp sizes, `warp_size` chooses. One that the chip lacks fails the check.
    let warp_size = transform.int(ToThreads::WARP_SIZE);
    if let Some(chip) = target
        && let Some(size) = warp_size.and_then(|size| u32::try_from(size).ok())
        && let Ok(resized) = chip.with_warp_size(size)
    {
        target = Some(resized);
    }
    let options = Options {
        target,
        warp_size,
        block: transform.attr(ToThreads::BLOCK_DIMS).map(read_sizes),
        // Stock's op writes no grid as an empty list.
        grid: transform.attr(ToBlocks::GRID_DIMS).map(read_sizes).filter(|sizes| !sizes.is_empty()),
        omits_barriers: transform.int(ToThreads::SYNC_AFTER_DISTRIBUTE) == Some(0),
        every_thread: transform.has(ToThreads::EVERY_THREAD),
        fast_math: false,
        reports: false,
    };
    options.check()?;
    Ok(options)
}

/// Sizes may be a dense array, or an array of integers.
fn read_sizes(sizes: Attr<'_>) -> Vec<i64> {
    sizes.ints().unwrap_or_else(|| sizes.items().into_iter().filter_map(Attr::int).collect())
}

/// The sites that `transform` maps at or under `target`, or how it is misused.
fn find_sites<'a>(transform: Op<'a>, target: Op<'a>) -> Result<Vec<Op<'a>>, &'static str> {
    if target.ancestors().any(Site::starts_at) {
        return Err("the target is inside device code: give the op that holds the outermost loop");
    }
    let is_launch = target.is::<gpu::Launch>();
    let Some(to_blocks) = transform.cast::<ToBlocks>() else {
        return if is_launch { Ok(vec![target]) } else { Err("the target is not a gpu.launch") };
    };
    if !is_launch && !to_blocks.generate_gpu_launch() {
        return Err("the target is not a gpu.launch: set generate_gpu_launch to create one");
    }
    let mut sites = target.find_outermost(Site::starts_at);
    sites.retain(|site| match site.kind() {
        OpKind::ScfForall => true,
        OpKind::GpuLaunch => site.any(may_be_block_loop),
        _ => false,
    });
    if sites.is_empty() {
        return Err("the target has no scf.forall to map to blocks");
    }
    Ok(sites)
}

/// An ill-formed loop counts, so that planning reports what is wrong with it.
fn may_be_block_loop(op: Op<'_>) -> bool {
    is_mapped(op) && unit_of(op).is_none_or(|unit| unit == Unit::Block)
}
