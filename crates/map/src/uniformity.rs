//! Which values can differ among the threads of a unit.
//!
//! A value varies if it depends on a thread or lane id, a collective or a thread's own buffer. A
//! loop's counters do not: within one iteration they are the same for all who run it.

use crate::summary::Callees;
use rustc_hash::FxHashSet;
use warpbound_ir::{Op, Value};
use warpbound_plan::Unit;

#[derive(Default)]
pub struct Uniformity<'a> {
    varying: FxHashSet<Value<'a>>,
    /// Ops whose threads may take different paths through their regions.
    divergent: FxHashSet<Op<'a>>,
}

impl<'a> Uniformity<'a> {
    pub fn among(unit: Unit, scope: Op<'a>, mut work: Vec<Value<'a>>, callees: &mut Callees<'a>) -> Self {
        work.extend(
            scope
                .find(|op| op.result_count() > 0 && callees.of(op).is_cooperative(unit))
                .into_iter()
                .flat_map(Op::results),
        );
        Self::from(work)
    }

    /// What depends on these values.
    pub fn from(mut work: Vec<Value<'a>>) -> Self {
        let mut found = Self::default();
        while let Some(value) = work.pop() {
            if found.varying.insert(value) {
                value.uses().into_iter().for_each(|(user, position)| found.flow(user, position, &mut work));
            }
        }
        found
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

    pub fn diverges(&self, op: Op<'a>) -> bool {
        self.divergent.contains(&op)
    }

    /// Whether `op`, or anything in it, uses a value that varies.
    pub fn reaches(&self, op: Op<'a>) -> bool {
        !self.varying.is_empty()
            && op.any(|op| op.operands().iter().any(|operand| self.varying.contains(operand)))
    }
}
