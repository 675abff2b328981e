//! An `scf.parallel` that reduces, and whose iterations the threads of a unit divide among them.

use super::joining::{Partials, Threads, can_shuffle};
use crate::{forall::Dim, mixed::MixedExt};
use warpbound_analysis::{
    combiners::Combiner, effects::Summaries, parts::part_types, ranges::Facts, views::Mixed,
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, arith, prelude::*, scf};
use warpbound_plan::Count;

/// Results that cannot be shuffled need this much shared memory for each thread, at most.
const MOST_UNSHUFFLED_BYTES: u64 = 32;

/// A reduction whose results can pass between threads.
pub struct SharedReduction<'a> {
    op: scf::Parallel<'a>,
    /// Of each dimension.
    counts: Vec<Count>,
    /// Of one value of each result.
    pub bytes: u64,
    /// Whether all results can pass from lane to lane.
    pub can_shuffle: bool,
}

/// The iterations that one thread takes.
struct Share<'a> {
    first: Value<'a>,
    end: Value<'a>,
    step: Value<'a>,
    /// How many threads have any. They come first.
    working: Value<'a>,
}

impl<'a> SharedReduction<'a> {
    /// Reads `op`, if it is such a loop and may have several iterations.
    pub fn read(op: Op<'a>, facts: &mut Facts<'a>, summaries: &mut Summaries<'a>) -> Option<Self> {
        let op = op.cast::<scf::Parallel>().filter(|_| op.result_count() > 0)?;
        let mut parts = Vec::new();
        for result in op.results() {
            parts.extend(part_types(result.ty())?);
        }
        let bytes = parts.iter().map(|part| Some(part.layout()?.bytes)).sum::<Option<u64>>()?;
        let can_shuffle = parts.iter().copied().all(can_shuffle);
        let counts = dims_of(op).iter().map(|dim| dim.count(facts)).collect();

        let reduction = Self { op, counts, bytes, can_shuffle };
        let can_pass = can_shuffle || bytes <= MOST_UNSHUFFLED_BYTES;
        let can_combine = Combiner::all_of(op).into_iter().all(|combiner| combiner.stands_alone(summaries));
        (can_pass && can_combine && reduction.count().max > 1).then_some(reduction)
    }

    /// All its iterations.
    pub fn count(&self) -> Count {
        Count::product(self.counts.iter().copied())
    }

    /// Replaces the loop by this thread's share of it, and by the code that joins all shares.
    pub fn replace(&self, threads: &Threads<'a, '_>) {
        let op = self.op;
        let combiners = Combiner::all_of(op);
        for constant in combiners.iter().flat_map(|combiner| combiner.taken_from_iteration()) {
            constant.producer().expect("a constant op").move_before(*op);
        }
        let at = Builder::before(*op);
        let counts = self.build_counts(at);
        let total = counts.iter().fold(Mixed::ONE, |total, &count| total.times(count, at)).materialize(at);
        let is_commutative = combiners.iter().all(|combiner| combiner.is_commutative());
        let share = if is_commutative {
            Share::interleaved(at, total, threads)
        } else {
            Share::contiguous(at, total, threads)
        };

        // Without a neutral element, a thread's first value starts its partial result, and a thread with
        // no iteration has none.
        let neutral: Option<Vec<_>> = combiners.iter().map(|combiner| combiner.neutral_element()).collect();
        let mut initial = op.init_vals();
        for (value, &element) in initial.iter_mut().zip(neutral.iter().flatten()) {
            *value = arith::Constant::new(at, value.ty(), element).value();
        }
        let values =
            at.repeat_carrying([share.first, share.end, share.step], &initial, |at, number, carried| {
                let values = self.inline_iteration(at, number, &counts);
                let combine = |at| combine_each(at, &combiners, carried, &values);
                if neutral.is_some() {
                    return combine(at);
                }
                let has_started = at.compare(Predicate::Ne, number, share.first);
                at.choose_values(has_started, combine, |_| values.clone())
            });

        let sharers = threads.sharing.threads;
        let all_count = neutral.is_some() || (is_commutative && self.count().min >= sharers);
        let count = if all_count { Mixed::Constant(sharers as i64) } else { Mixed::Dynamic(share.working) };
        let totals = threads.join(at, &combiners, Partials { values, count }, &op.init_vals());
        op.replace_with(&totals);
    }

    fn build_counts(&self, at: Builder<'a>) -> Vec<Mixed<'a>> {
        let build = |(dim, count): (&Dim<'a>, &Count)| match count.constant() {
            Some(count) => Mixed::Constant(count as i64),
            None => Mixed::Dynamic(dim.build_count(at)),
        };
        dims_of(self.op).iter().zip(&self.counts).map(build).collect()
    }

    /// Moves the body to `at`, as the iteration with this number. Gives the values that it reduces.
    fn inline_iteration(
        &self,
        at: Builder<'a>,
        mut number: Value<'a>,
        counts: &[Mixed<'a>],
    ) -> Vec<Value<'a>> {
        let body = self.op.body();
        for (axis, dim) in dims_of(self.op).iter().enumerate().rev() {
            let mut position = number;
            if axis > 0 {
                let count = counts[axis].materialize(at);
                position = at.binary(OpKind::ArithRemui, number, count);
                number = at.binary(OpKind::ArithDivui, number, count);
            }
            body.argument(axis).replace_with(dim.build_counter(at, position));
        }
        at.take_code(body)
    }
}

impl<'a> Share<'a> {
    /// Neighbouring threads take neighbouring iterations.
    fn interleaved(at: Builder<'a>, total: Value<'a>, threads: &Threads<'a, '_>) -> Self {
        let step = at.index(threads.sharing.threads as i64);
        Self { first: threads.id, end: total, step, working: at.binary(OpKind::ArithMinui, total, step) }
    }

    /// Each thread takes a run of iterations, so that no two values change places.
    fn contiguous(at: Builder<'a>, total: Value<'a>, threads: &Threads<'a, '_>) -> Self {
        let length = at.with_constant(OpKind::ArithCeildivui, total, threads.sharing.threads as i64);
        let length = at.with_constant(OpKind::ArithMaxui, length, 1);
        let first = at.binary(OpKind::ArithMuli, threads.id, length);
        let end = at.binary(OpKind::ArithAddi, first, length);
        Self {
            first,
            end: at.binary(OpKind::ArithMinui, end, total),
            step: at.index(1),
            working: at.binary(OpKind::ArithCeildivui, total, length),
        }
    }
}

/// Combines two values of each result.
pub(super) fn combine_each<'a>(
    at: Builder<'a>,
    combiners: &[Combiner<'a>],
    earlier: &[Value<'a>],
    later: &[Value<'a>],
) -> Vec<Value<'a>> {
    (0..combiners.len()).map(|result| combiners[result].build(at, earlier[result], later[result])).collect()
}

fn dims_of(op: scf::Parallel<'_>) -> Vec<Dim<'_>> {
    let [lowers, uppers, steps] = [op.lower_bound(), op.upper_bound(), op.step()];
    (0..steps.len()).map(|axis| Dim::of_values(lowers[axis], uppers[axis], steps[axis])).collect()
}
