//! Sorting the ops of a block by which threads run them.
//!
//! The ops that have structure, or that stay on every thread, cut a block into *runs* of plain
//! sequential code. Each run has at most one stretch of once-only code; the rest is repeated.
//! A run also ends where a value must be at hand on every thread.

use super::{leaves::Runner, level::Level, nest::Subject, reader::Reader};
use crate::{groups::group_of_unit, once::keeps_a_result};
use rustc_hash::FxHashSet;
use std::ops::Range;
use warpbound_analysis::effects::is_allocation;
use warpbound_ir::{Block, Diagnostic, Op, Value};
use warpbound_ops::{
    Dialect, gpu, memref,
    neutral::{is_assumption, is_raw_allocation},
    prelude::*,
};
use warpbound_plan::{Node, NodeKind};

/// An op, and how it is run.
#[derive(Clone, Copy)]
struct Classified<'a> {
    op: Op<'a>,
    class: Class,
}

/// How an op at the level of a unit is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// It leaves memory alone.
    Pure,
    /// It only reads.
    Reads,
    /// It must run once.
    Writes,
    /// A spread or shared loop, a buffer of the unit, a cooperative op, a product's, or control flow around one.
    Special,
}

impl<'a> Reader<'a, '_> {
    /// Reads the ops of a block, but for its terminator and the deallocations, which are dropped.
    pub fn read_block(&mut self, block: Block<'a>, level: Level) -> Result<Vec<Node>, Diagnostic<'a>> {
        let terminator = block.terminator();
        let mut ops = block.ops();
        ops.retain(|&op| Some(op) != terminator && !op.is::<memref::Dealloc>());
        self.read_ops(&ops, level)
    }

    /// Reads neighbouring ops.
    pub fn read_ops(&mut self, ops: &[Op<'a>], level: Level) -> Result<Vec<Node>, Diagnostic<'a>> {
        let mut nodes = Vec::new();
        let mut run = Vec::new();
        for &op in ops {
            let class = self.classify(op, level);
            // What only reads is left to every thread, if the leader could not hand on its result.
            let stands_alone = class == Class::Special || (class != Class::Writes && keeps_a_result(op));
            if stands_alone || needs_symbol_of(op, &run) {
                self.read_run(&run, &mut nodes)?;
                run.clear();
            }
            if class == Class::Special {
                self.read_special(op, level, &mut nodes)?;
            } else if stands_alone {
                self.read_repeated(&[Classified { op, class }], &mut nodes)?;
            } else {
                run.push(Classified { op, class });
            }
        }
        self.read_run(&run, &mut nodes)?;
        Ok(nodes)
    }

    fn classify(&mut self, op: Op<'a>, level: Level) -> Class {
        if self.claims.is_reached(op) {
            return Class::Special;
        }
        let makes_buffers = op.any(|inner| is_allocation(inner) || is_raw_allocation(inner));
        // An allocation, or a branch that one leaves, gives a buffer to the whole unit.
        let gives_buffer = makes_buffers && op.results().iter().any(|result| result.ty().is_memref());
        if gives_buffer || is_raw_allocation(op) || op.any(|inner| level.spreads(inner)) {
            return Class::Special;
        }

        let summary = self.summaries.within(op);
        let uses_varying_values = self.variation.within(level.unit).reaches(op);
        if uses_varying_values || summary.is_cooperative(group_of_unit(level.unit)) {
            return Class::Special;
        }

        if op.region_count() > 0 && self.holds_shared_reduction(op, level) {
            return Class::Special;
        }

        // Where the once rule does not hold, any effect is the user's to order.
        let runs_on_every_thread = level.is_outside || level.is_cooperative || self.every_thread;
        let has_effects = summary.reads || summary.writes || summary.ends_thread || makes_buffers;
        if runs_on_every_thread && has_effects {
            Class::Special
        } else if summary.writes || makes_buffers {
            Class::Writes
        } else if summary.reads {
            Class::Reads
        } else {
            Class::Pure
        }
    }

    fn read_run(&mut self, run: &[Classified<'a>], nodes: &mut Vec<Node>) -> Result<(), Diagnostic<'a>> {
        let Some(once) = once_only_part(run) else { return self.read_repeated(run, nodes) };
        self.read_repeated(&run[..once.start], nodes)?;
        self.read_once(run[once.clone()].iter().map(|entry| entry.op).collect(), nodes)?;
        self.read_repeated(&run[once.end..], nodes)
    }

    /// Reads ops that every thread repeats. Only the loads among them concern the planner.
    fn read_repeated(&mut self, ops: &[Classified<'a>], nodes: &mut Vec<Node>) -> Result<(), Diagnostic<'a>> {
        for &Classified { op, class } in ops {
            let accesses = self.read_leaf(&[op], Runner::EveryThread, nodes)?;
            if class == Class::Reads {
                nodes.push(self.node(op, Subject::Code, NodeKind::Repeated(accesses)));
            }
        }
        Ok(())
    }
}

/// Whether `op` may take a result of `run` as an affine symbol. Any value at the top of a kernel is
/// one, but under the leader's guard it would not be.
fn needs_symbol_of<'a>(op: Op<'a>, run: &[Classified<'a>]) -> bool {
    let is_at_top = op.parent().is_some_and(|outer| outer.is::<gpu::Launch>() || outer.is_function());
    if !is_at_top
        || !op.any(|inner| {
            inner.dialect() == Dialect::Affine && (inner.region_count() > 0 || !inner.only_computes())
        })
    {
        return false;
    }
    let operands = op.all().into_iter().flat_map(Op::operands);
    let symbols = operands
        .filter(|value| (value.ty().is_index() || value.ty().is_memref()) && value.constant().is_none());
    let producers: FxHashSet<_> = symbols.filter_map(Value::producer).collect();
    run.iter().any(|entry| producers.contains(&entry.op))
}

/// The part of a run that one thread takes: from the first write to the last, and the loads before
/// them that nothing else needs. Those then need no barrier between them and the writes.
fn once_only_part(run: &[Classified<'_>]) -> Option<Range<usize>> {
    let first_write = run.iter().position(|entry| entry.class == Class::Writes)?;
    let last_write = run.iter().rposition(|entry| entry.class == Class::Writes)?;
    let mut for_leader: FxHashSet<_> =
        run[first_write..=last_write].iter().flat_map(|entry| entry.op.all()).collect();
    let mut start = first_write;
    for (position, &Classified { op, class }) in run[..first_write].iter().enumerate().rev() {
        let mut users = op.results().into_iter().flat_map(|result| result.users());
        // An assumption has no users, but the code after it relies on it.
        let is_for_leader = users.all(|user| for_leader.contains(&user)) && !is_assumption(op);
        if is_for_leader {
            for_leader.extend(op.all());
            if class == Class::Reads {
                start = position;
            }
        } else if class == Class::Reads || !op.only_computes() {
            // The part cannot grow past an op that all threads need and that they cannot repeat.
            break;
        }
    }
    Some(start..last_write + 1)
}
