//! Carries out a schedule on a draft.

mod grid;
mod guard;
mod reduction;
mod runs;

use super::{
    counted::{Bounds, dimensions_of, materialize},
    draft::Draft,
    read::{Axis, Source},
};
use rustc_hash::FxHashMap;
use warpbound_analysis::views::Mixed;
use warpbound_ir::{Builder, Op, Value};
use warpbound_nests::{Form, LoopId, Nest, PartPlan, Schedule, StatementId, Step, Units};
use warpbound_ops::{arith, mapping::Processor, prelude::*, scf};

/// Replaces the original of a draft by the scheduled copy.
pub(super) fn replace<'a>(draft: Draft<'a>, nest: &Nest, source: &Source<'a>, schedule: &Schedule) {
    let Draft { original, holder, .. } = draft;
    original.results().into_iter().zip(holder.results()).for_each(|(old, new)| old.replace_with(new));
    if schedule.assumptions.is_empty() {
        original.erase();
        write_part(&schedule.plan, source);
    } else {
        let scheduled = draft.root();
        guard::choose_at_run_time(scheduled, original, nest, source, &schedule.assumptions);
        let arm = scheduled.block().expect("the arm that holds the loops");
        write_part(&schedule.plan, source);
        guard::pass_on_outcome(arm, source, &schedule.assumptions);
    }
    holder.erase_dead_code();
    gather_index_constants(holder);
    holder.replace_with(&Builder::before(holder).take_code(holder.body()));
}

/// Leaves one of each, at the start, so that the loops are easy to read and to edit.
fn gather_index_constants(holder: Op<'_>) {
    let start = Builder::before(holder);
    let mut gathered = FxHashMap::default();
    for constant in holder.find_all::<arith::Constant>() {
        if constant.result().ty().is_index() {
            let first = *gathered.entry(constant.value()).or_insert_with(|| start.copy(*constant));
            constant.replace_with(&first.results());
        }
    }
}

/// Rewrites a part where it stands.
fn write_part(plan: &PartPlan, source: &Source<'_>) {
    let root = source.parts[plan.part];
    match &plan.form {
        Form::Rebuilt(steps) => {
            Scope { source, root, at: Builder::before(root), copies: FxHashMap::default() }.write(steps);
            root.erase();
        }
        Form::Kept(inner) => inner.iter().for_each(|plan| write_part(plan, source)),
        Form::Reduced { over, inner } => {
            inner.iter().for_each(|plan| write_part(plan, source));
            reduction::share(root, *over);
        }
    }
}

/// A place in the new loops of one part.
struct Scope<'a, 's> {
    source: &'s Source<'a>,
    /// The outermost of the old loops.
    root: Op<'a>,
    at: Builder<'a>,
    /// What stands here for the old loops' counters, and for the values that float in them.
    copies: FxHashMap<Value<'a>, Value<'a>>,
}

impl<'a> Scope<'a, '_> {
    fn write(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run { statement, inner } => {
                    self.take(*statement);
                    inner.iter().for_each(|plan| write_part(plan, self.source));
                }
                Step::InOrder { over, body } => self.in_order(*over).write(body),
                Step::Spread { loops, over, body } => self.spread(loops, *over, body),
            }
        }
    }

    /// Moves a statement here.
    fn take(&mut self, statement: StatementId) {
        let ops = &self.source.statements[statement].ops;
        ops.iter().for_each(|&op| self.at.take(op));
        let before = Builder::before(ops[0]);
        for op in ops.iter().flat_map(|op| op.all()) {
            for (position, operand) in op.operands().into_iter().enumerate() {
                op.set_operand(position, self.import(before, operand));
            }
        }
    }

    /// A value as it is known here. One that floats in the old loops is computed again, at `at`.
    fn import(&mut self, at: Builder<'a>, value: Value<'a>) -> Value<'a> {
        // Chains can be long, so this does not recurse.
        let mut wanted = vec![value];
        while let Some(&next) = wanted.last() {
            if !self.lacks(next) {
                wanted.pop();
                continue;
            }
            let op = next.producer().expect("a counter has its place before it is used");
            match op.operands().into_iter().find(|&operand| self.lacks(operand)) {
                Some(operand) => wanted.push(operand),
                None => {
                    let copy = at.copy(op);
                    for (position, operand) in op.operands().iter().enumerate() {
                        copy.set_operand(position, *self.copies.get(operand).unwrap_or(operand));
                    }
                    self.copies.extend(op.results().into_iter().zip(copy.results()));
                }
            }
        }
        *self.copies.get(&value).unwrap_or(&value)
    }

    fn lacks(&self, value: Value<'a>) -> bool {
        !self.copies.contains_key(&value) && value.is_defined_in(self.root)
    }

    fn axis(&self, id: LoopId) -> Axis<'a> {
        self.source.loops[id].expect("a loop that counts")
    }

    fn bounds(&mut self, id: LoopId) -> Bounds<Value<'a>> {
        let Axis { op, position } = self.axis(id);
        dimensions_of(op).expect("a loop that counts")[position].map(|bound| match bound {
            Mixed::Dynamic(value) => self.import(self.at, value),
            constant => materialize(self.at, constant),
        })
    }

    /// The scope at `at`, where these loops have these counters.
    fn inside(&self, at: Builder<'a>, loops: &[LoopId], counters: &[Value<'a>]) -> Self {
        let old = loops.iter().map(|&id| self.axis(id)).map(|axis| axis.op.body().argument(axis.position));
        let mut copies = self.copies.clone();
        copies.extend(old.zip(counters.iter().copied()));
        Self { at, copies, ..*self }
    }

    fn in_order(&mut self, id: LoopId) -> Self {
        let bounds = self.bounds(id);
        let op = self.axis(id).op;
        let at = self.at.located(op.location());
        // A parallel loop ends at its bound even if the next counter would overflow. An `scf.for` does not.
        if op.is::<scf::For>() || bounds.step.constant() == Some(1) {
            let each = at.repeat(bounds.lower, bounds.upper, bounds.step);
            return self.inside(each.inside, &[id], &[each.counter]);
        }
        let each = at.repeat(at.index(0), bounds.count(at), at.index(1));
        self.inside(each.inside, &[id], &[bounds.counter(each.inside, each.counter)])
    }

    fn spread(&mut self, loops: &[LoopId], over: Units, body: &[Step]) {
        let dimensions: Vec<_> = loops.iter().map(|&id| self.bounds(id)).collect();
        let outermost = loops.iter().min().map_or(self.root, |&id| self.axis(id).op);
        let at = self.at.located(outermost.location());
        let each = match over {
            Units::Grid => grid::over_all_threads(at, &dimensions),
            Units::Blocks => grid::mapped_loop(at, Processor::Block, &dimensions),
            Units::Threads => grid::mapped_loop(at, Processor::Thread, &dimensions),
        };
        let threads = each.inside.parent().expect("a mapped loop");
        let counting = threads.body().ops().len() - 1;
        self.inside(each.inside, loops, &each.counters).write(body);
        if over == Units::Grid {
            let ops = threads.body().ops();
            let body = ops[counting..ops.len() - 1].to_vec();
            let op = threads.parent().expect("the loop over blocks");
            runs::Spread { op, dimensions: &dimensions, counters: &each.counters, body }.give_runs();
        }
    }
}
