//! Reading the loops that reduce, which the threads of a unit share.

use super::{leaves::Runner, level::Level, nest::Subject, reader::Reader, structure::is_structured};
use crate::{groups::group_of_unit, reductions::SharedReduction};
use warpbound_ir::{Diagnostic, Op};
use warpbound_ops::{prelude::*, scf};
use warpbound_plan::{Node, NodeKind, Reduction};

impl<'a> Reader<'a, '_> {
    /// Reads `op`, if it is a reduction that is shared here. It must be sequential code that all threads
    /// of the unit reach alike.
    pub fn as_shared_reduction(&mut self, op: Op<'a>, level: Level) -> Option<SharedReduction<'a>> {
        if !op.is::<scf::Parallel>() || level.is_outside || level.is_cooperative {
            return None;
        }
        let summary = self.summaries.within(op);
        let is_cooperative = summary.is_cooperative(group_of_unit(level.unit))
            || self.variation.within(level.unit).reaches(op);
        // Its writes must stay where they are if the user counts on which threads make them.
        let is_tied = summary.writes && (self.every_thread || self.omits_barriers);
        if is_cooperative || is_tied || summary.makes_shared_buffer || op.any(|inner| level.spreads(inner)) {
            return None;
        }
        SharedReduction::read(op, self.facts, self.summaries)
    }

    /// Whether `op` is such a reduction, or control flow that can be followed to one.
    pub fn holds_shared_reduction(&mut self, op: Op<'a>, level: Level) -> bool {
        if !is_structured(op) {
            return self.as_shared_reduction(op, level).is_some();
        }
        op.blocks().flat_map(|block| block.ops()).any(|inner| self.holds_shared_reduction(inner, level))
    }

    /// Makes the node of the reduction that `op` is.
    pub fn read_reduction(
        &mut self,
        op: Op<'a>,
        shared: SharedReduction<'a>,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Diagnostic<'a>> {
        let reduction = Reduction {
            accesses: self.read_leaf(&[op], Runner::EveryThread, nodes)?,
            count: shared.count(),
            bytes: shared.bytes,
            can_shuffle: shared.can_shuffle,
            is_repeatable: !self.summaries.within(op).writes,
        };
        nodes.push(self.node(op, Subject::Reduction(shared), NodeKind::Reduction(reduction)));
        Ok(())
    }
}
