//! What differs among the threads, and among the blocks, that run a site.

use crate::{
    buffers::{allocated_space, with_aliases},
    forall::PARALLEL,
    mapping::is_mapped,
    options::Options,
    site::Site,
};
use rustc_hash::FxHashSet;
use warpbound_analysis::{effects::Summaries, uniformity::Uniformity};
use warpbound_ir::{Op, Value};
use warpbound_ops::{Group, IdKind, Space, neutral::is_raw_allocation};
use warpbound_plan::Unit;

/// The ids that tell the blocks of a grid apart.
const BLOCK_IDS: [IdKind; 4] = [IdKind::Block, IdKind::Global, IdKind::Cluster, IdKind::ClusterBlock];

/// The uniformity of a site's values, for each group that may run them.
pub struct Variation<'a> {
    /// Among the threads of a block or warpgroup.
    in_block: Uniformity<'a>,
    /// Among the threads of a warp.
    in_warp: Uniformity<'a>,
    /// Among the blocks of the grid.
    pub in_grid: Uniformity<'a>,
    /// The buffers from outside the loops of which each thread has its own, and their views.
    pub own_buffers: FxHashSet<Value<'a>>,
}

impl<'a> Variation<'a> {
    pub fn of(site: Site<'a>, options: &Options, summaries: &mut Summaries<'a>) -> Self {
        let mut seeds = Seeds::outside_loops(site, summaries);
        if options.every_thread {
            seeds.add_every_threads_effects(site, summaries);
        }
        let is_spread = |op: Op<'a>| is_mapped(op) || op.has(PARALLEL);
        let mut among = |group| {
            let varying = [&seeds.among_threads[..], &seeds.own_buffers].concat();
            Uniformity::among(group, site.op, varying, summaries, is_spread)
        };
        Self {
            in_block: among(Group::Block),
            in_warp: among(Group::Warp),
            in_grid: Uniformity::following(seeds.among_blocks),
            own_buffers: with_aliases(seeds.own_buffers),
        }
    }

    /// Among the threads of a unit.
    pub fn within(&self, unit: Unit) -> &Uniformity<'a> {
        if unit == Unit::Warp { &self.in_warp } else { &self.in_block }
    }
}

/// The values that vary for a reason which their own op does not show.
struct Seeds<'a> {
    /// Ids among the launch's arguments, and results of effects that each thread has, such as its
    /// ticket from an atomic.
    among_threads: Vec<Value<'a>>,
    /// The same among blocks, with the results of the ops that read a block's id.
    among_blocks: Vec<Value<'a>>,
    /// Buffers from outside the loops of which each thread has its own.
    own_buffers: Vec<Value<'a>>,
}

impl<'a> Seeds<'a> {
    /// Those from the arguments of a kernel, and from its code outside the mapped loops.
    fn outside_loops(site: Site<'a>, summaries: &mut Summaries<'a>) -> Self {
        let mut seeds = Self {
            among_threads: site.id_arguments(IdKind::varies),
            among_blocks: site.id_arguments(|kind| BLOCK_IDS.contains(&kind)),
            own_buffers: Vec::new(),
        };
        let Some(kernel) = site.kernel else { return seeds };
        seeds.own_buffers = kernel.arguments().private;
        for op in site.ops_outside_loops() {
            let summary = summaries.of(op);
            if summary.writes || summary.reads_any(&BLOCK_IDS) {
                seeds.among_blocks.extend(op.results());
            }
            if !site.has_many_threads {
                continue;
            }
            if is_raw_allocation(op) || allocated_space(op).is_some_and(|space| space != Space::Workgroup) {
                seeds.own_buffers.push(op.result(0));
            } else if summary.writes {
                seeds.among_threads.extend(op.results());
            }
        }
        seeds
    }

    /// With the once rule off, every thread has its own result from any write, and its own copy of
    /// any private buffer. The loops may then use such buffers, which merely vary.
    fn add_every_threads_effects(&mut self, site: Site<'a>, summaries: &mut Summaries<'a>) {
        self.among_threads.append(&mut self.own_buffers);
        for op in site.op.find(|op| allocated_space(op) == Some(Space::Private) || summaries.of(op).writes) {
            self.among_threads.extend(op.results());
        }
    }
}
