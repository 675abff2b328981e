//! The loops of `scf` that count, read and written in one way.

use warpbound_analysis::{
    effects::is_allocation,
    views::{Mixed, Size, View},
};
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{OpKind, Typed, prelude::*, scf};

/// One dimension of a loop.
#[derive(Clone, Copy)]
pub(super) struct Bounds<T> {
    pub lower: T,
    pub upper: T,
    pub step: T,
}

impl<T> Bounds<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Bounds<U> {
        Bounds { lower: convert(self.lower), upper: convert(self.upper), step: convert(self.step) }
    }

    pub fn all(self) -> [T; 3] {
        [self.lower, self.upper, self.step]
    }
}

/// The dimensions of an `scf.for` over signed indices, an `scf.parallel` or an `scf.forall`. The
/// counters are the first arguments of its body. `None` for any other op, or if a step is not positive.
pub(super) fn dimensions_of(op: Op<'_>) -> Option<Vec<Bounds<Mixed<'_>>>> {
    fn given(values: Vec<Value<'_>>) -> Vec<Mixed<'_>> {
        values.into_iter().map(Mixed::Dynamic).collect()
    }
    let lists = match op.typed() {
        Typed::ScfFor(each) if each.step().ty().is_index() && !each.unsigned_cmp() => {
            Bounds { lower: each.lower_bound(), upper: each.upper_bound(), step: each.step() }
                .map(|value| given(vec![value]))
        }
        Typed::ScfParallel(each) => {
            Bounds { lower: each.lower_bound(), upper: each.upper_bound(), step: each.step() }.map(given)
        }
        Typed::ScfForall(each) => Bounds {
            lower: Mixed::list(&each.static_lower_bound(), &each.dynamic_lower_bound()),
            upper: Mixed::list(&each.static_upper_bound(), &each.dynamic_upper_bound()),
            step: Mixed::list(&each.static_step(), &each.dynamic_step()),
        },
        _ => return None,
    };
    let is_sound =
        !lists.step.is_empty() && lists.step.iter().all(|&step| known(step).is_none_or(|step| step > 0));
    let dimension =
        |axis| Bounds { lower: lists.lower[axis], upper: lists.upper[axis], step: lists.step[axis] };
    is_sound.then(|| (0..lists.step.len()).map(dimension).collect())
}

/// The number, if it is written in the op or a constant op produces it.
pub(super) fn known(number: Mixed<'_>) -> Option<i64> {
    match number {
        Mixed::Constant(number) => Some(number),
        Mixed::Dynamic(value) => value.constant(),
    }
}

pub(super) fn materialize<'a>(at: Builder<'a>, number: Mixed<'a>) -> Value<'a> {
    match number {
        Mixed::Constant(number) => at.index(number),
        Mixed::Dynamic(value) => value,
    }
}

/// One size of a memref, if its type or the op that makes it says.
pub(super) fn given_size(buffer: Value<'_>, axis: usize) -> Option<Mixed<'_>> {
    let shape = buffer.ty().memref()?.shape;
    if *shape.get(axis)? != DYNAMIC {
        return Some(Mixed::Constant(shape[axis]));
    }
    let producer = buffer.producer().filter(|_| buffer.position() == 0)?;
    if is_allocation(producer) {
        // Its run-time sizes are its first operands.
        return Some(Mixed::list(&shape, &producer.operands())[axis]);
    }
    match View::of(producer)?.size(axis)? {
        Size::Given(size) => Some(size),
        Size::Unchanged | Size::Product(_) => None,
    }
}

/// An `arith` op on two indices, unless its result is known without one.
pub(super) fn fold<'a>(at: Builder<'a>, kind: OpKind, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    use OpKind::*;
    let number = match (kind, left.constant(), right.constant()) {
        (ArithAddi | ArithSubi, _, Some(0)) | (ArithMuli | ArithCeildivui | ArithDivui, _, Some(1)) => {
            return left;
        }
        (ArithAddi, Some(0), _) | (ArithMuli, Some(1), _) => return right,
        (ArithAddi, Some(left), Some(right)) => left.wrapping_add(right),
        (ArithSubi, Some(left), Some(right)) => left.wrapping_sub(right),
        (ArithMuli, Some(left), Some(right)) => left.wrapping_mul(right),
        (ArithMinsi, Some(left), Some(right)) => left.min(right),
        (ArithMaxsi, Some(left), Some(right)) => left.max(right),
        (ArithCeildivui, Some(left), Some(right @ 1..)) => (left as u64).div_ceil(right as u64) as i64,
        _ => return at.binary(kind, left, right),
    };
    at.index(number)
}

impl<'a> Bounds<Value<'a>> {
    /// From zero, in steps of one.
    pub fn up_to(at: Builder<'a>, upper: Value<'a>) -> Self {
        Self { lower: at.index(0), upper, step: at.index(1) }
    }

    /// How many iterations it has.
    pub fn count(self, at: Builder<'a>) -> Value<'a> {
        let end = fold(at, OpKind::ArithMaxsi, self.upper, self.lower);
        let span = fold(at, OpKind::ArithSubi, end, self.lower);
        fold(at, OpKind::ArithCeildivui, span, self.step)
    }

    /// The counter of the iteration at this position, counted from zero.
    pub fn counter(self, at: Builder<'a>, position: Value<'a>) -> Value<'a> {
        fold(at, OpKind::ArithAddi, fold(at, OpKind::ArithMuli, position, self.step), self.lower)
    }
}

/// Writes an `scf.parallel`, and gives it. `body` gets the counters, and gives a value to reduce for each
/// of `initial`. `combine` gets the position of a result, and two values of it.
pub(super) fn parallel_loop<'a>(
    at: Builder<'a>,
    dimensions: &[Bounds<Value<'a>>],
    initial: &[Value<'a>],
    body: impl FnOnce(Builder<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    combine: impl Fn(Builder<'a>, usize, [Value<'a>; 2]) -> Value<'a>,
) -> Op<'a> {
    let list = |bound: fn(&Bounds<Value<'a>>) -> Value<'a>| dimensions.iter().map(bound).collect::<Vec<_>>();
    let types: Vec<_> = initial.iter().map(|value| value.ty()).collect();
    let parallel = scf::Parallel::new(at)
        .lower_bound(&list(|each| each.lower))
        .upper_bound(&list(|each| each.upper))
        .step(&list(|each| each.step))
        .init_vals(initial)
        .results_types(&types)
        .build();
    let block = parallel.region().add_block();
    let counters: Vec<_> =
        dimensions.iter().map(|_| block.add_argument(at.context.index(), at.location)).collect();
    let inside = Builder::at_end(block, at.location);
    let values = body(inside, &counters);

    let reduce = scf::Reduce::new(inside, &values).reductions(values.len()).build();
    for (result, region) in reduce.reductions().into_iter().enumerate() {
        let block = region.add_block();
        let operands = [types[result]; 2].map(|ty| block.add_argument(ty, at.location));
        let inside = Builder::at_end(block, at.location);
        scf::ReduceReturn::new(inside, combine(inside, result, operands)).build();
    }
    *parallel
}

/// [`parallel_loop`] with no results.
pub(super) fn plain_parallel_loop<'a>(
    at: Builder<'a>,
    dimensions: &[Bounds<Value<'a>>],
    body: impl FnOnce(Builder<'a>, &[Value<'a>]),
) -> Op<'a> {
    let body = |inside, counters: &[Value<'a>]| {
        body(inside, counters);
        Vec::new()
    };
    parallel_loop(at, dimensions, &[], body, |_, _, _| unreachable!("the loop has no results"))
}
