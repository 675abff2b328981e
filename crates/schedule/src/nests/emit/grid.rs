//! Writes mapped loops.

use crate::nests::counted::{Bounds, fold};
use warpbound_ir::{Builder, DYNAMIC, Value};
use warpbound_nests::BLOCK_THREADS;
use warpbound_ops::{
    Nested, OpKind,
    gpu::MappingId,
    mapping::{self, Item, MappedDim, Processor},
    prelude::*,
    scf,
};

/// The iterations of several dimensions, numbered in one row. The last dimension changes fastest.
pub(super) struct Numbering<'a> {
    dimensions: Vec<Bounds<Value<'a>>>,
    counts: Vec<Value<'a>>,
    pub total: Value<'a>,
}

impl<'a> Numbering<'a> {
    pub fn new(at: Builder<'a>, dimensions: &[Bounds<Value<'a>>]) -> Self {
        let counts: Vec<_> = dimensions.iter().map(|bounds| bounds.count(at)).collect();
        let total =
            counts.iter().fold(at.index(1), |total, &count| fold(at, OpKind::ArithMuli, total, count));
        Self { dimensions: dimensions.to_vec(), counts, total }
    }

    /// The counters of one iteration. No count is zero, or there would be none.
    pub fn counters(&self, at: Builder<'a>, mut number: Value<'a>) -> Vec<Value<'a>> {
        let mut counters = Vec::new();
        for (axis, bounds) in self.dimensions.iter().enumerate().rev() {
            let mut position = number;
            if axis > 0 {
                position = at.binary(OpKind::ArithRemui, number, self.counts[axis]);
                number = fold(at, OpKind::ArithDivui, number, self.counts[axis]);
            }
            counters.push(bounds.counter(at, position));
        }
        counters.reverse();
        counters
    }
}

/// Gives each iteration a thread of a new kernel. Only the last block has idle threads.
pub(super) fn over_all_threads<'a>(at: Builder<'a>, dimensions: &[Bounds<Value<'a>>]) -> Nested<'a> {
    let numbering = Numbering::new(at, dimensions);
    let block_size = at.index(BLOCK_THREADS as i64);
    let blocks = fold(at, OpKind::ArithCeildivui, numbering.total, block_size);
    let block = mapped_loop(at, Processor::Block, &[Bounds::up_to(at, blocks)]);

    let at = block.inside;
    let first = at.binary(OpKind::ArithMuli, block.counters[0], block_size);
    let threads = match numbering.total.constant().map(|total| total as u64) {
        Some(total) if total <= BLOCK_THREADS => numbering.total,
        Some(total) if total % BLOCK_THREADS == 0 => block_size,
        _ => at.binary(OpKind::ArithMinsi, at.binary(OpKind::ArithSubi, numbering.total, first), block_size),
    };
    let thread = mapped_loop(at, Processor::Thread, &[Bounds::up_to(at, threads)]);

    let at = thread.inside;
    let number = at.binary(OpKind::ArithAddi, first, thread.counters[0]);
    Nested { inside: at, counters: numbering.counters(at, number) }
}

/// An `scf.forall` in which neighbouring units differ in the last dimension. With no dimensions, one unit
/// runs its body.
pub(super) fn mapped_loop<'a>(
    at: Builder<'a>,
    processor: Processor,
    dimensions: &[Bounds<Value<'a>>],
) -> Nested<'a> {
    if dimensions.is_empty() {
        let once = mapped_loop(at, processor, &[Bounds::up_to(at, at.index(1))]);
        return Nested { inside: once.inside, counters: Vec::new() };
    }
    let first_id = if dimensions.len() == 1 { MappingId::DimX } else { MappingId::LinearDim0 };
    let item = |place: usize| {
        let id =
            MappingId::from_number(first_id.number() + place as u64).expect("a band has few enough loops");
        Item::Dim(MappedDim { processor, id })
    };
    let items: Vec<_> = (0..dimensions.len()).rev().map(item).collect();

    let written = |bound: fn(&Bounds<Value<'a>>) -> Value<'a>| Written::of(dimensions.iter().map(bound));
    let [lower, upper, step] =
        [written(|each| each.lower), written(|each| each.upper), written(|each| each.step)];
    let forall = scf::Forall::new(at, &lower.numbers, &upper.numbers, &step.numbers)
        .dynamic_lower_bound(&lower.operands)
        .dynamic_upper_bound(&upper.operands)
        .dynamic_step(&step.operands)
        .mapping(mapping::write(at.context, &items))
        .build();
    let body = forall.region().add_block();
    let counters = dimensions.iter().map(|_| body.add_argument(at.context.index(), at.location)).collect();
    let end = scf::ForallInParallel::new(Builder::at_end(body, at.location)).build();
    end.region().add_block();
    Nested { inside: Builder::before(*end), counters }
}

/// A list of indices as an op stores it: the constants in an attribute, and the rest as operands.
#[derive(Default)]
struct Written<'a> {
    numbers: Vec<i64>,
    operands: Vec<Value<'a>>,
}

impl<'a> Written<'a> {
    fn of(values: impl Iterator<Item = Value<'a>>) -> Self {
        let mut written = Self::default();
        for value in values {
            let number = value.constant().unwrap_or(DYNAMIC);
            written.numbers.push(number);
            written.operands.extend((number == DYNAMIC).then_some(value));
        }
        written
    }
}
