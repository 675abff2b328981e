//! Whether a launch of one thread for each block can grow.
//!
//! The once rule keeps the effects of sequential code. It does not keep those of cooperative code,
//! which every new thread would run too, nor those that depend on the size of the block.

use crate::{
    launch::{BLOCKS_SPREAD, POSTPONED_BLOCK},
    mapping::is_mapped,
    site::Site,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::{effects::Summaries, uniformity::Uniformity};
use warpbound_ir::Op;
use warpbound_ops::IdKind;

/// The ids and sizes that have other values in a larger block.
const GROWING_IDS: [IdKind; 6] =
    [IdKind::Thread, IdKind::BlockDim, IdKind::Global, IdKind::Lane, IdKind::Subgroup, IdKind::SubgroupCount];

/// An effect outside the mapped loops of a launch of one thread that more threads would change.
pub fn effect_that_growth_changes<'a>(site: Site<'a>, summaries: &mut Summaries<'a>) -> Option<Op<'a>> {
    // After a step that spread its block loops, their bodies stand outside any loop. That step has
    // checked the code that was outside before.
    let is_half_mapped = site.op.has(BLOCKS_SPREAD) || site.op.has(POSTPONED_BLOCK);
    if site.launch().is_none() || site.has_many_threads || is_half_mapped {
        return None;
    }
    let outside = site.ops_outside_loops();
    let mut seeds = site.id_arguments(|kind| GROWING_IDS.contains(&kind));
    for &op in &outside {
        if summaries.of(op).reads_any(&GROWING_IDS) {
            seeds.extend(op.results());
        }
    }
    let changing = Uniformity::following(seeds);

    // The rules for cooperative code apply to the whole of an op that holds no mapped loop.
    let around_loops: FxHashSet<_> = site.op.find(is_mapped).into_iter().flat_map(Op::ancestors).collect();
    for whole in outside {
        let is_outermost =
            whole.parent().is_some_and(|outer| outer == site.op || around_loops.contains(&outer));
        if !is_outermost || around_loops.contains(&whole) {
            continue;
        }
        let summary = summaries.within(whole);
        let changes = summary.collective.is_some()
            || summary.reads_any(&GROWING_IDS)
            || changing.reaches(whole)
            || whole.ancestors().any(|outer| changing.diverges(outer));
        if changes && summary.depends_on_size(whole) {
            return Some(whole);
        }
    }
    None
}
