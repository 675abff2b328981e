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
//! branches between blocks: one operand that varies makes the whole op diverge.

use crate::effects::Summaries;
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Op, Use, Value};
use warpbound_ops::{Group, OpKind, prelude::*};

/// What varies and what diverges.
#[derive(Default)]
pub struct Uniformity<'a> {
    varying: FxHashSet<Value<'a>>,
    divergent: FxHashSet<Op<'a>>,
    /// The outermost ops that hold cooperative code and no spread loop.
    cooperative_regions: FxHashSet<Op<'a>>,
    /// For each op with regions that was asked, what each operand that it hands on becomes.
    flows: FxHashMap<Op<'a>, FxHashMap<Use<'a>, Vec<Value<'a>>>>,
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

        // Every thread runs all of a cooperative region, so each gets its own result from a write
        // there, such as an atomic. That can make further regions cooperative.
        let mut undecided =
            scope.find_outermost(|op| op.region_count() > 0 && op != scope && !op.any(&is_spread));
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
