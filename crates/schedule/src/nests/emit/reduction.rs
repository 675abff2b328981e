//! Shares a loop that reduces among a block's threads, or among the whole machine.
//!
//! Each block reduces one run of the iterations, and a second launch of one block joins the blocks'
//! results to the initial values. The runs depend only on the number of iterations, and keep their order.
//! So every execution gives the same result, and a combiner need not be commutative.

use super::grid::{Numbering, mapped_loop};
use crate::nests::{
    accumulation::Accumulation,
    counted::{Bounds, dimensions_of, fold, materialize, parallel_loop},
};
use warpbound_analysis::{
    combiners::{COMMUTATIVE, Combiner},
    parts::{join, part_types, split},
};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_nests::{BLOCK_THREADS, Units};
use warpbound_ops::{OpKind, Predicate, arith, mapping::Processor, memref, prelude::*, scf};

/// Enough blocks to fill a GPU, and few enough for one block to join their results at once.
const MOST_BLOCKS: i64 = 1024;
/// With fewer iterations for each thread, joining would take most of the time.
const LEAST_FOR_EACH_THREAD: i64 = 8;
/// Up to this many iterations, one block is quicker than two launches.
const MOST_FOR_ONE_BLOCK: u64 = 16 * BLOCK_THREADS;

/// Rewrites a loop that only reduces. Each iteration gets one of these units.
pub(super) fn share(op: Op<'_>, over: Units) {
    let parallel = op.cast::<scf::Parallel>().unwrap_or_else(|| as_parallel(op));
    // The mapper shares one that stands in the body of a block loop.
    if over != Units::Threads {
        Reduction::of(parallel).launch(over);
    }
}

/// Replaces an `scf.for` that accumulates.
fn as_parallel<'a>(op: Op<'a>) -> scf::Parallel<'a> {
    let at = Builder::before(op);
    let accumulations = Accumulation::all_of(op.body()).expect("a loop that accumulates");
    let initial = op.cast::<scf::For>().expect("a loop that carries values").init_args();
    let contribute = |inside, counters: &[Value<'a>]| {
        op.body().argument(0).replace_with(counters[0]);
        Accumulation::take_contributions(inside, op.body(), &accumulations)
    };
    let combine = |at, result: usize, operands| accumulations[result].combine(at, operands);
    let parallel = parallel_loop(at, &bounds_of(op), &initial, contribute, combine);
    op.replace_with(&parallel.results());
    parallel.cast().expect("the new loop")
}

fn bounds_of(op: Op<'_>) -> Vec<Bounds<Value<'_>>> {
    let dimensions = dimensions_of(op).expect("a loop that counts").into_iter();
    dimensions.map(|bounds| bounds.map(|bound| materialize(Builder::before(op), bound))).collect()
}

/// An `scf.parallel` of the host that has results.
struct Reduction<'a> {
    op: scf::Parallel<'a>,
    combiners: Vec<Combiner<'a>>,
    numbering: Numbering<'a>,
}

/// Some neighbouring iterations, by their numbers.
#[derive(Clone, Copy)]
struct Run<'a> {
    first: Value<'a>,
    end: Value<'a>,
}

impl<'a> Reduction<'a> {
    fn of(op: scf::Parallel<'a>) -> Self {
        let combiners = Combiner::all_of(op);
        for constant in combiners.iter().flat_map(|combiner| combiner.taken_from_iteration()) {
            constant.producer().expect("a constant op").move_before(*op);
        }
        Self { op, combiners, numbering: Numbering::new(Builder::before(*op), &bounds_of(*op)) }
    }

    fn launch(&self, over: Units) {
        let at = Builder::before(*self.op);
        let total = self.numbering.total;
        let zero = at.index(0);
        let initial = self.op.init_vals();
        let results = Table::new(at, &initial, 1);
        if over == Units::Grid && total.constant().is_some_and(|total| total as u64 <= MOST_FOR_ONE_BLOCK) {
            let block = mapped_loop(at, Processor::Block, &[]).inside;
            let all = Run { first: zero, end: total };
            results.store(
                block,
                zero,
                &self.by_threads(block, all, &initial, |at, number| self.iteration(at, number)),
            );
        } else {
            let length = self.run_length(at, over);
            let blocks = fold(at, OpKind::ArithCeildivui, total, length);
            let partials = Table::new(at, &initial, blocks.constant().unwrap_or(MOST_BLOCKS).max(1));
            self.reduce_runs(at, over, blocks, length, &partials);

            let block = mapped_loop(at, Processor::Block, &[]).inside;
            let all = Run { first: zero, end: blocks };
            results.store(
                block,
                zero,
                &self.by_threads(block, all, &initial, |at, row| partials.load(at, row)),
            );
            partials.free(at);
        }
        let values = results.load(at, zero);
        results.free(at);
        self.op.replace_with(&values);
    }

    /// How many iterations a block takes. For threads, that is a multiple of their number.
    fn run_length(&self, at: Builder<'a>, over: Units) -> Value<'a> {
        let (width, least) =
            if over == Units::Grid { (BLOCK_THREADS as i64, LEAST_FOR_EACH_THREAD) } else { (1, 1) };
        let turns = fold(at, OpKind::ArithCeildivui, self.numbering.total, at.index(MOST_BLOCKS * width));
        let turns = fold(at, OpKind::ArithMaxsi, turns, at.index(least));
        fold(at, OpKind::ArithMuli, turns, at.index(width))
    }

    /// The first launch. No run is empty, and the initial values are in none.
    fn reduce_runs(
        &self,
        at: Builder<'a>,
        over: Units,
        blocks: Value<'a>,
        length: Value<'a>,
        partials: &Table<'a>,
    ) {
        let block = mapped_loop(at, Processor::Block, &[Bounds::up_to(at, blocks)]);
        let (at, row) = (block.inside, block.counters[0]);
        let first = fold(at, OpKind::ArithMuli, row, length);
        let end =
            at.binary(OpKind::ArithMinsi, at.binary(OpKind::ArithAddi, first, length), self.numbering.total);
        let iteration = |at, number| self.iteration(at, number);

        let neutral: Option<Vec<_>> =
            self.combiners.iter().map(|combiner| combiner.neutral_element()).collect();
        let values = if over == Units::Blocks {
            self.in_order(at, Run { first, end })
        } else if let Some(neutral) = neutral {
            let constant =
                |(element, result): (_, Value<'a>)| arith::Constant::new(at, result.ty(), element).value();
            let initial: Vec<_> = neutral.into_iter().zip(self.op.results()).map(constant).collect();
            self.by_threads(at, Run { first, end }, &initial, iteration)
        } else {
            // One thread runs the first iteration, whose values start the others.
            let alone = mapped_loop(at, Processor::Thread, &[]).inside;
            partials.store(alone, row, &iteration(alone, first));
            let rest = Run { first: at.with_constant(OpKind::ArithAddi, first, 1), end };
            self.by_threads(at, rest, &partials.load(at, row), iteration)
        };
        partials.store(at, row, &values);
    }

    /// A loop that the block's threads share.
    fn by_threads(
        &self,
        at: Builder<'a>,
        run: Run<'a>,
        initial: &[Value<'a>],
        values_of: impl FnOnce(Builder<'a>, Value<'a>) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let bounds = Bounds { lower: run.first, upper: run.end, step: at.index(1) };
        let combine =
            |at, result: usize, [left, right]: [Value<'a>; 2]| self.combiners[result].build(at, left, right);
        let parallel =
            parallel_loop(at, &[bounds], initial, |at, counters| values_of(at, counters[0]), combine);
        if let Some(mark) = self.op.attr(COMMUTATIVE) {
            parallel.set_attr(COMMUTATIVE, mark);
        }
        parallel.results()
    }

    /// A loop that the whole block follows, so that its threads can share what is in an iteration.
    fn in_order(&self, at: Builder<'a>, run: Run<'a>) -> Vec<Value<'a>> {
        // The first turn ignores what it is handed.
        at.repeat_carrying([run.first, run.end, at.index(1)], &self.op.init_vals(), |at, number, carried| {
            let values = self.iteration(at, number);
            let has_started = at.compare(Predicate::Ne, number, run.first);
            let combine = |at| {
                (0..values.len())
                    .map(|result| self.combiners[result].build(at, carried[result], values[result]))
                    .collect()
            };
            at.choose_values(has_started, combine, |_| values.clone())
        })
    }

    /// Copies the body, and gives the values that it reduces.
    fn iteration(&self, at: Builder<'a>, number: Value<'a>) -> Vec<Value<'a>> {
        at.copy_code(self.op.untyped().body(), &self.numbering.counters(at, number), |_| {})
    }
}

/// Memory for rows of one value of each result.
struct Table<'a> {
    types: Vec<Type<'a>>,
    /// One for each part of each result.
    columns: Vec<Value<'a>>,
}

impl<'a> Table<'a> {
    fn new(at: Builder<'a>, like: &[Value<'a>], rows: i64) -> Self {
        let types: Vec<_> = like.iter().map(|value| value.ty()).collect();
        let parts = types.iter().flat_map(|&ty| part_types(ty).expect("a result that can be stored"));
        let columns = parts.map(|part| memref::Alloc::new(at, part.buffer(&[rows], None)).value()).collect();
        Self { types, columns }
    }

    fn store(&self, at: Builder<'a>, row: Value<'a>, values: &[Value<'a>]) {
        let parts: Vec<_> = values.iter().flat_map(|&value| split(at, value)).collect();
        for (part, &column) in parts.into_iter().zip(&self.columns) {
            memref::Store::new(at, part, column, &[row]).build();
        }
    }

    fn load(&self, at: Builder<'a>, row: Value<'a>) -> Vec<Value<'a>> {
        let load = |&column: &Value<'a>| {
            let element = column.ty().memref().expect("a buffer").element;
            memref::Load::new(at, element, column, &[row]).value()
        };
        let mut parts = self.columns.iter().map(load).collect::<Vec<_>>().into_iter();
        self.types.iter().map(|&ty| join(at, ty, &mut parts)).collect()
    }

    fn free(&self, at: Builder<'a>) {
        for &column in &self.columns {
            memref::Dealloc::new(at, column).build();
        }
    }
}
