//! Which values can differ among the threads of a unit.
//!
//! A value varies if it depends on a thread or lane id, a collective or a thread's own buffer. A
//! loop's counters do not: within one iteration they are the same for all who run it.

use crate::{
    forall::{PARALLEL, is_mapped},
    summary::Callees,
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Op, Value};
use warpbound_plan::Unit;

#[derive(Default)]
pub struct Uniformity<'a> {
    varying: FxHashSet<Value<'a>>,
    /// Ops whose threads may take different paths through their regions.
    divergent: FxHashSet<Op<'a>>,
    /// The outermost ops that hold cooperative code and no mapped loop.
    cooperative_regions: FxHashSet<Op<'a>>,
}

impl<'a> Uniformity<'a> {
    pub fn among(unit: Unit, scope: Op<'a>, mut work: Vec<Value<'a>>, callees: &mut Callees<'a>) -> Self {
        work.extend(
            scope
                .find(|op| op.result_count() > 0 && callees.of(op).is_cooperative(unit))
                .into_iter()
                .flat_map(Op::results),
        );
        let mut found = Self::from(work);
        let mut regions = scope.find_outermost(|op| {
            op.region_count() > 0 && op != scope && !op.any(|op| is_mapped(op) || op.has(PARALLEL))
        });
        // All of such a region runs on every thread, so each gets its own results from effects there.
        while !regions.is_empty() {
            let (cooperative, others): (Vec<_>, _) = regions
                .into_iter()
                .partition(|&op| found.reaches(op) || callees.within(op).is_cooperative(unit));
            regions = if cooperative.is_empty() { Vec::new() } else { others };
            let effects = cooperative.iter().flat_map(|region| region.find(|op| callees.of(op).writes));
            found.spread(effects.flat_map(Op::results).collect());
            found.cooperative_regions.extend(cooperative);
        }
        found
    }

    /// What depends on these values.
    pub fn from(seeds: Vec<Value<'a>>) -> Self {
        let mut found = Self::default();
        found.spread(seeds);
        found
    }

    fn spread(&mut self, mut work: Vec<Value<'a>>) {
        while let Some(value) = work.pop() {
            if self.varying.insert(value) {
                value
                    .old_uses()
                    .into_iter()
                    .for_each(|(user, position)| self.flow(user, position, &mut work));
            }
        }
    }

    /// Adds to `work` what varies because this operand does.
    fn flow(&mut self, user: Op<'a>, position: usize, work: &mut Vec<Value<'a>>) {
        let is_exit = user.block().and_then(|block| block.terminator()) == Some(user);
        let owner = user.parent().filter(|_| is_exit).unwrap_or(user);
        let argument = |region: usize, i: usize| owner.region(region).entry().map(|block| block.argument(i));
        match (owner.name(), user.name(), position) {
            ("scf.for", "scf.for", 3..) => {
                work.extend([owner.body().argument(position - 2), owner.result(position - 3)])
            }
            ("scf.for", "scf.yield", _) => {
                work.extend([owner.body().argument(position + 1), owner.result(position)])
            }
            ("scf.if" | "scf.index_switch" | "scf.execute_region", "scf.yield", _) => {
                work.push(owner.result(position))
            }
            ("scf.while", "scf.while" | "scf.yield", _) => work.extend(argument(0, position)),
            ("scf.while", "scf.condition", 1..) => {
                work.extend(argument(1, position - 1).into_iter().chain([owner.result(position - 1)]))
            }
            ("gpu.launch" | "gpu.func", ..) => {}
            _ if owner.region_count() > 0 && !self.divergent.insert(owner) => {}
            _ => work.extend(
                owner.results().into_iter().chain(owner.blocks().flat_map(|block| block.arguments())),
            ),
        }
    }

    pub fn is_cooperative_region(&self, op: Op<'a>) -> bool {
        self.cooperative_regions.contains(&op)
    }

    pub fn diverges(&self, op: Op<'a>) -> bool {
        self.divergent.contains(&op)
    }

    /// Whether `op`, or anything in it, uses a value that varies.
    pub fn reaches(&self, op: Op<'a>) -> bool {
        !self.varying.is_empty()
            && op.any(|op| op.operands().iter().any(|operand| self.varying.contains(operand)))
    }
}
