//! Which values can differ among the threads of a group.
//!
//! A value *varies* if it depends on a thread or lane id, a collective or a thread's own buffer. An
//! op *diverges* if its threads may take different paths through its regions:
//!
//! ```text
//! %lane = gpu.lane_id                                        // varies
//! %sum = scf.for %i = %c0 to %n ... iter_args(%s = %lane)    // %s and %sum vary; %i does not
//! scf.for %j = %c0 to %lane ...                              // diverges, so %j varies too
//! ```
//!
//! Precision is lost at an op that does not tell MLIR how values flow through its regions, and at
//! branches between blocks: one operand that varies makes the whole op diverge. Only
//! [`Uniformity::in_block`] follows branches one by one.

use crate::{
    branches::{argument_of, controlled_by, successors},
    effects::Summaries,
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Block, Op, Use, Value};
use warpbound_ops::{Group, OpKind, gpu, prelude::*};

/// What varies and what diverges.
#[derive(Default)]
pub struct Uniformity<'a> {
    varying: FxHashSet<Value<'a>>,
    divergent: FxHashSet<Op<'a>>,
    /// The outermost ops that hold cooperative code and no spread loop.
    cooperative_regions: FxHashSet<Op<'a>>,
    /// For each op with regions that was asked, what each operand that it hands on becomes.
    flows: FxHashMap<Op<'a>, FxHashMap<Use<'a>, Vec<Value<'a>>>>,
    /// Whether it was made by [`Self::in_block`].
    is_in_block: bool,
    /// The blocks that only some threads may run, and the branch that parts them.
    split_blocks: FxHashMap<Block<'a>, Op<'a>>,
}

impl<'a> Uniformity<'a> {
    /// Among the threads of a `group` that runs `scope`.
    ///
    /// `seeds` are known to vary. `is_spread` tells the loops whose iterations go to different threads.
    pub fn among(
        group: Group,
        scope: Op<'a>,
        mut seeds: Vec<Value<'a>>,
        summaries: &mut Summaries<'a>,
        is_spread: impl Fn(Op<'a>) -> bool,
    ) -> Self {
        let sources = scope.find(|op| op.result_count() > 0 && summaries.of(op).is_cooperative(group));
        seeds.extend(sources.into_iter().flat_map(Op::results));
        let mut found = Self::following(seeds);

        // Code with a spread loop is written for the whole group, and so is code in which nothing picks
        // a thread to start a tensor copy.
        let mut is_for_group = |op: Op<'a>| {
            let summary = summaries.of(op);
            is_spread(op)
                || (summary.copies_tensors && !summary.is_cooperative(group) && found.is_run_alike(op))
        };
        // Every thread runs all of a cooperative region, so each gets its own result from a write
        // there, such as an atomic. That can make further regions cooperative.
        let mut undecided =
            scope.find_outermost(|op| op.region_count() > 0 && op != scope && !op.any(&mut is_for_group));
        loop {
            let is_cooperative =
                |op: &mut Op<'a>| found.reaches(*op) || summaries.within(*op).is_cooperative(group);
            let cooperative: Vec<_> = undecided.extract_if(.., is_cooperative).collect();
            if cooperative.is_empty() {
                return found;
            }
            let writes = cooperative.iter().flat_map(|region| region.find(|op| summaries.of(op).writes));
            found.spread(writes.flat_map(Op::results).collect());
            found.cooperative_regions.extend(cooperative);
        }
    }

    /// What depends on these values, and on nothing else.
    pub fn following(seeds: Vec<Value<'a>>) -> Self {
        let mut found = Self::default();
        found.spread(seeds);
        found
    }

    /// What depends on these values among the threads of one block, which all get the same total
    /// from a `gpu.all_reduce`.
    pub fn in_block(seeds: Vec<Value<'a>>) -> Self {
        let mut found = Self { is_in_block: true, ..Self::default() };
        found.spread(seeds);
        found
    }

    /// Whether `value` can differ among the threads.
    pub fn varies(&self, value: Value<'a>) -> bool {
        self.varying.contains(&value)
    }

    /// A branch that may send only some threads to `block`. Only [`Self::in_block`] finds those.
    pub fn branch_that_splits(&self, block: Block<'a>) -> Option<Op<'a>> {
        self.split_blocks.get(&block).copied()
    }

    /// Whether `op` is an outermost one that every thread runs whole, since it holds cooperative code.
    pub fn is_cooperative_region(&self, op: Op<'a>) -> bool {
        self.cooperative_regions.contains(&op)
    }

    /// Whether threads may take different paths through the regions of `op`.
    pub fn diverges(&self, op: Op<'a>) -> bool {
        self.divergent.contains(&op)
    }

    /// Whether `op`, or anything in it, uses a value that varies.
    pub fn reaches(&self, op: Op<'a>) -> bool {
        !self.varying.is_empty()
            && op.any(|inner| inner.operands().iter().any(|operand| self.varying.contains(operand)))
    }

    /// Whether all threads that run the code around `op` would run it, with the same operands.
    fn is_run_alike(&self, op: Op<'a>) -> bool {
        !self.reaches(op) && !op.ancestors().any(|outer| self.diverges(outer))
    }

    fn spread(&mut self, mut work: Vec<Value<'a>>) {
        while let Some(value) = work.pop() {
            if self.varying.insert(value) {
                for operand in value.uses() {
                    work.extend(self.varying_because_of(operand));
                }
            }
        }
    }

    fn varying_because_of(&mut self, operand: Use<'a>) -> Vec<Value<'a>> {
        // A terminator's operands are the business of the op around it.
        let is_terminator = operand.user.block().and_then(|block| block.terminator()) == Some(operand.user);
        let owner = operand.user.parent().filter(|_| is_terminator).unwrap_or(operand.user);
        if owner.region_count() == 0 {
            return owner.results();
        }
        if self.is_in_block && !operand.user.successors().is_empty() {
            return match argument_of(operand) {
                Some(argument) => vec![argument],
                None => self.split_at(operand.user, owner),
            };
        }
        if self.is_in_block && (owner.is::<gpu::AllReduce>() || owner.is_function()) {
            return Vec::new();
        }
        // A kernel's arguments come from the host.
        if matches!(owner.kind(), OpKind::GpuLaunch | OpKind::GpuFunc) {
            return Vec::new();
        }
        if let Some(successors) = self.flows_of(owner).get(&operand) {
            return successors.clone();
        }
        // An operand that is not handed on steers the op: a bound, a step or a condition.
        if !self.divergent.insert(owner) {
            return Vec::new();
        }
        owner.results().into_iter().chain(owner.blocks().flat_map(|block| block.arguments())).collect()
    }

    /// Records that the threads part at a branch in a region of `owner`. Gives what then varies: all
    /// that tells which way they went.
    fn split_at(&mut self, branch: Op<'a>, owner: Op<'a>) -> Vec<Value<'a>> {
        let Some(start) = branch.block() else { return Vec::new() };
        let mut varying = Vec::new();
        for block in controlled_by(start) {
            self.split_blocks.entry(block).or_insert(branch);
            let next = successors(block);
            if next.is_empty() {
                varying.extend(owner.results());
            }
            varying.extend(next.into_iter().flat_map(Block::arguments));
        }
        varying.extend(branch.successors().into_iter().flat_map(Block::arguments));
        varying
    }

    fn flows_of(&mut self, owner: Op<'a>) -> &FxHashMap<Use<'a>, Vec<Value<'a>>> {
        self.flows.entry(owner).or_insert_with(|| {
            let mut successors = FxHashMap::<_, Vec<_>>::default();
            for flow in owner.flows() {
                successors.entry(flow.from).or_default().push(flow.to);
            }
            successors
        })
    }
}
