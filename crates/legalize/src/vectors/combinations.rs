//! Ops that combine the elements of vectors, or their products, as one `arith` op for each step.
//!
//! Stock lowers no contraction that does not add, takes `index` in one for a float, and would combine floats
//! of at most 8 bits as integers. Here each total starts from the accumulator, and takes its terms in
//! row-major order.

use super::{
    masks::{mask_around, with_its_mask},
    parts::{Coordinate, all_positions, constant_position, extract, shape_of},
    positions::{extract_anywhere, insert_anywhere},
    scans::arith_op,
};
use crate::{
    building::{Bounds, fold, splat},
    numbers::is_small_float,
};
use warpbound_ir::{AffineNode, Attr, Builder, Op, Value};
use warpbound_ops::{
    OpKind,
    prelude::*,
    vector::{self, CombiningKind},
};

/// Each term takes several ops, so more than these go through a loop.
const MOST_UNROLLED_TERMS: i64 = 1 << 10;

/// Rewrites a contraction that does not add, or that is in `index` or small floats.
pub fn expand_contraction(contraction: vector::Contract<'_>) {
    let kind = contraction.kind().unwrap_or(CombiningKind::Add);
    let is_index = contraction.result().ty().scalar().is_index();
    if kind == CombiningKind::Add && !is_index && !is_small_float(contraction.result()) {
        return;
    }
    let [lhs_map, rhs_map, acc_map] = contraction.indexing_maps().items()[..] else { return };
    let factors = [Operand::mapped(contraction.lhs(), lhs_map), Operand::mapped(contraction.rhs(), rhs_map)];
    let totals = Operand::mapped(contraction.acc(), acc_map);
    Combination { kind, factors: factors.into(), totals }.replace(*contraction);
}

/// Rewrites a reduction of small floats along some dimensions.
pub fn expand_multi_reduction(reduction: vector::MultiReduction<'_>) {
    if !is_small_float(reduction.dest()) {
        return;
    }
    let all = 0..shape_of(reduction.source()).len();
    let reduced = reduction.reduction_dims();
    let kept = all.clone().filter(|&dimension| !reduced.contains(&(dimension as i64)));
    let source = Operand { value: reduction.source(), iterators: all.collect() };
    let totals = Operand { value: reduction.acc(), iterators: kept.collect() };
    Combination { kind: reduction.kind(), factors: vec![source], totals }.replace(*reduction);
}

/// Rewrites an outer product of small floats. Its second factor may be a scalar.
pub fn expand_outer_product(product: vector::Outerproduct<'_>) {
    let ty = product.result().ty();
    if !is_small_float(product.result()) {
        return;
    }
    let rank = shape_of(product.result()).len();
    let rows = Operand { value: product.lhs(), iterators: vec![0] };
    let columns = Operand { value: product.rhs(), iterators: (1..rank).collect() };

    // With no accumulator, the products are multiplied into ones.
    let (kind, start) = match product.acc() {
        Some(acc) => (product.kind().unwrap_or(CombiningKind::Add), acc),
        None => (CombiningKind::Mul, splat(Builder::before(with_its_mask(*product)), ty, 1)),
    };
    let totals = Operand { value: start, iterators: (0..rank).collect() };
    Combination { kind, factors: vec![rows, columns], totals }.replace(*product);
}

/// A `vector.fma` promises one rounding, but stock leaves LLVM free to round twice.
pub fn keep_fused(product: vector::Fma<'_>) {
    let op = product.untyped();
    let fused = Builder::before(op).of_kind(OpKind::MathFma, &op.operands()).value(op.result(0).ty());
    op.replace_with(&[fused]);
}

/// Totals, and the terms that are combined into them: one for each value of a nest of iterators.
struct Combination<'a> {
    kind: CombiningKind,
    /// A term is the product of an element of each.
    factors: Vec<Operand<'a>>,
    totals: Operand<'a>,
}

impl<'a> Combination<'a> {
    /// Replaces `op`, and any mask around it. An op of mixed types stays, and is refused later.
    fn replace(&self, op: Op<'a>) {
        let element = self.totals.value.ty().scalar();
        let types_agree = self.factors.iter().all(|factor| factor.value.ty().scalar() == element);
        if !types_agree || !(element.is_signless() || element.float_bits().is_some()) {
            return;
        }

        let whole = with_its_mask(op);
        let at = Builder::before(whole);
        let mask = mask_around(op).map(vector::Mask::mask);
        let sizes = self.sizes();
        let terms = sizes.iter().copied().fold(1, i64::saturating_mul);
        let mut totals = self.totals.value;
        if terms <= MOST_UNROLLED_TERMS {
            for point in all_positions(&sizes) {
                totals = self.step(at, totals, mask, &constant_position(&point));
            }
        } else {
            let each_term = Bounds { lower: at.index(0), upper: at.index(terms), step: at.index(1) };
            [totals] = fold(at, each_term, [totals], |at, number, [totals]| {
                [self.step(at, totals, mask, &point_of(at, number, &sizes))]
            });
        }
        whole.replace_with(&[totals]);
    }

    /// How many values each iterator takes.
    fn sizes(&self) -> Vec<i64> {
        let mut sizes = Vec::new();
        for operand in self.factors.iter().chain([&self.totals]) {
            for (&iterator, size) in operand.iterators.iter().zip(shape_of(operand.value)) {
                sizes.resize(sizes.len().max(iterator + 1), 1);
                sizes[iterator] = size;
            }
        }
        sizes
    }

    /// Gives `totals` with one more term, unless its bit of the mask is clear.
    fn step(
        &self,
        at: Builder<'a>,
        totals: Value<'a>,
        mask: Option<Value<'a>>,
        point: &[Coordinate<'a>],
    ) -> Value<'a> {
        let element = totals.ty().scalar();
        let place = self.totals.position(point);
        let old_total = read(at, totals, &place);
        let factors: Vec<_> =
            self.factors.iter().map(|factor| read(at, factor.value, &factor.position(point))).collect();

        let combine = arith_op(self.kind, element);
        let mut total = match factors[..] {
            // An outer product must round only once.
            [left, right] if combine == OpKind::ArithAddf => {
                at.of_kind(OpKind::MathFma, &[left, right, old_total]).value(element)
            }
            [left, right] => {
                at.binary(combine, old_total, at.binary(arith_op(CombiningKind::Mul, element), left, right))
            }
            _ => at.binary(combine, old_total, factors[0]),
        };
        if let Some(mask) = mask {
            total = at.select(read(at, mask, point), total, old_total);
        }
        match place[..] {
            [] => at.convert(OpKind::VectorBroadcast, total, totals.ty()),
            _ => insert_anywhere(at, total, totals, &place),
        }
    }
}

/// The values of the iterators at the term of this number.
fn point_of<'a>(at: Builder<'a>, mut number: Value<'a>, sizes: &[i64]) -> Vec<Coordinate<'a>> {
    let mut point = Vec::new();
    for &size in sizes.iter().rev() {
        point.insert(0, Coordinate::Dynamic(at.with_constant(OpKind::ArithRemui, number, size)));
        number = at.with_constant(OpKind::ArithDivui, number, size);
    }
    point
}

/// An element of a vector, or a scalar itself.
fn read<'a>(at: Builder<'a>, value: Value<'a>, position: &[Coordinate<'a>]) -> Value<'a> {
    match position {
        [] if value.ty().vector().is_some() => extract(at, value, position),
        _ => extract_anywhere(at, value, position),
    }
}

/// A factor, or the totals.
struct Operand<'a> {
    /// A vector, or a scalar.
    value: Value<'a>,
    /// For each of its dimensions, the iterator that runs along it.
    iterators: Vec<usize>,
}

impl<'a> Operand<'a> {
    fn mapped(value: Value<'a>, indexing_map: Attr<'a>) -> Self {
        let results = indexing_map.affine_map().map(|map| map.results).unwrap_or_default();
        let iterators = results.into_iter().filter_map(|result| match result.node() {
            AffineNode::Dim(iterator) => Some(iterator),
            _ => None,
        });
        Self { value, iterators: iterators.collect() }
    }

    /// Where its element is, when the iterators have the values in `point`.
    fn position(&self, point: &[Coordinate<'a>]) -> Vec<Coordinate<'a>> {
        self.iterators.iter().map(|&iterator| point[iterator]).collect()
    }
}
