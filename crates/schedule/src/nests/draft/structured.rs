//! Writes out the loops that linalg ops and copies hide, so that they are scheduled with those around them.

use super::{Draft, affine::evaluate};
use crate::nests::{
    accumulation::Accumulation,
    counted::{Bounds, given_size, materialize, parallel_loop, plain_parallel_loop},
};
use warpbound_ir::{AffineExpr, AffineMap, AffineNode, Builder, Op, Value};
use warpbound_ops::{linalg, memref, prelude::*};

/// How far the ops behind two values are compared.
const MOST_COMPARED_DEPTH: u32 = 6;

impl<'a> Draft<'a> {
    /// Replaces `op` by loops, if it is a copy or a structured op that only computes.
    pub(super) fn expand_structured(&mut self, op: Op<'a>) {
        let loops = match op.cast::<memref::Copy>() {
            Some(copy) => expand_copy(copy),
            None => Structured::read(op).map(|structured| structured.expand()),
        };
        let Some(loops) = loops else { return };
        self.written_as.extend(loops.into_iter().map(|each| (each, op.name())));
        op.erase();
    }
}

/// Gives the new loops.
fn expand_copy(copy: memref::Copy<'_>) -> Option<Vec<Op<'_>>> {
    let [source, target] = [copy.source(), copy.target()];
    // Bufferization ends each iteration of a forall with such a copy, if its result is in place already.
    if are_same(source, target, MOST_COMPARED_DEPTH) {
        return Some(Vec::new());
    }
    let ty = source.ty().memref().filter(|_| target.ty().memref().is_some())?;
    let at = Builder::before(*copy);
    let dimensions: Vec<_> =
        (0..ty.shape.len()).map(|axis| Bounds::up_to(at, size_of(at, source, axis))).collect();
    let outer = in_parallel(at, &dimensions, |at, counters| {
        let element = memref::Load::new(at, ty.element, source, counters).value();
        memref::Store::new(at, element, target, counters).build();
    });
    Some(outer.into_iter().collect())
}

/// Whether two values are computed alike from the same ones.
fn are_same<'a>(one: Value<'a>, other: Value<'a>, depth: u32) -> bool {
    let (Some(first), Some(second)) = (one.producer(), other.producer()) else { return one == other };
    let are_alike = || {
        first.only_computes()
            && first.name() == second.name()
            && first.properties() == second.properties()
            && first.operand_count() == second.operand_count()
            && one.position() == other.position()
            && one.ty() == other.ty()
    };
    let mut operands = first.operands().into_iter().zip(second.operands());
    one == other || (depth > 0 && are_alike() && operands.all(|(one, other)| are_same(one, other, depth - 1)))
}

/// Runs `body` in a parallel loop, or once if there are no dimensions.
fn in_parallel<'a>(
    at: Builder<'a>,
    dimensions: &[Bounds<Value<'a>>],
    body: impl FnOnce(Builder<'a>, &[Value<'a>]),
) -> Option<Op<'a>> {
    if dimensions.is_empty() {
        body(at, &[]);
        return None;
    }
    Some(plain_parallel_loop(at, dimensions, body))
}

/// One size of a ranked memref, as directly as it can be had.
fn size_of<'a>(at: Builder<'a>, buffer: Value<'a>, axis: usize) -> Value<'a> {
    match given_size(buffer, axis) {
        Some(size) => materialize(at, size),
        None => at.size_of(buffer, axis),
    }
}

/// A linalg op on memrefs whose body only computes.
struct Structured<'a> {
    op: Op<'a>,
    maps: Vec<AffineMap<'a>>,
    /// The position of the first output among the operands.
    first_output: usize,
    /// For each loop, a dimension of an operand that is as long.
    extents: Vec<Extent<'a>>,
}

#[derive(Clone, Copy)]
struct Extent<'a> {
    buffer: Value<'a>,
    axis: usize,
}

impl<'a> Structured<'a> {
    fn read(op: Op<'a>) -> Option<Self> {
        let maps = op.indexing_maps().filter(|maps| maps.iter().all(|map| map.symbols == 0))?;
        let operands = op.operands();
        let is_plain = |(operand, map): (&Value<'a>, &AffineMap<'a>)| {
            operand.ty().memref().is_some() || (map.results.is_empty() && operand.ty().layout().is_some())
        };
        let is_pure = op.body().ops().into_iter().all(|step| step.only_computes());
        let has_all_arguments = op.body().arguments().len() == operands.len();
        if op.result_count() > 0
            || !is_pure
            || !has_all_arguments
            || !operands.iter().zip(&maps).all(is_plain)
        {
            return None;
        }

        let extent = |counter: usize| {
            let axes = operands.iter().zip(&maps).map(|(&buffer, map)| (buffer, axis_of(map, counter)));
            axes.filter_map(|(buffer, axis)| Some(Extent { buffer, axis: axis? })).next()
        };
        let extents = (0..maps.first()?.dimensions).map(extent).collect::<Option<_>>()?;
        let first_output = operands.len() - op.body().terminator()?.operand_count();
        Some(Self { op, maps, first_output, extents })
    }

    /// A loop is parallel if each of its iterations has elements of its own in every output, and a generic
    /// op does not say otherwise.
    fn is_parallel(&self, counter: usize) -> bool {
        let written =
            self.op.cast::<linalg::Generic>().map(|generic| generic.iterator_types().items()[counter]);
        let is_allowed =
            written.is_none_or(|written| written == self.op.context().parse_attr(PARALLEL_ITERATOR));
        is_allowed && self.maps[self.first_output..].iter().all(|map| axis_of(map, counter).is_some())
    }

    /// Writes the parallel loops around the others, and gives the new loops.
    fn expand(&self) -> Vec<Op<'a>> {
        let at = Builder::before(self.op);
        let bounds_of = |counters: &[usize]| {
            let extents = counters.iter().map(|&counter| self.extents[counter]);
            extents
                .map(|Extent { buffer, axis }| Bounds::up_to(at, size_of(at, buffer, axis)))
                .collect::<Vec<_>>()
        };
        let (parallel, others): (Vec<_>, Vec<_>) =
            (0..self.extents.len()).partition(|&counter| self.is_parallel(counter));
        let (outer_bounds, inner_bounds) = (bounds_of(&parallel), bounds_of(&others));
        let unset = at.index(0);
        let in_order = |outer: &[Value<'a>], inner: &[Value<'a>]| {
            let mut counters = vec![unset; self.extents.len()];
            for (&counter, &value) in parallel.iter().zip(outer).chain(others.iter().zip(inner)) {
                counters[counter] = value;
            }
            counters
        };
        let mut output_subscripts = self.maps[self.first_output..].iter().flat_map(|map| &map.results);
        let reduces = !others.is_empty() && !output_subscripts.any(|&expr| uses_any(expr, &others));
        let accumulations = Accumulation::all_of(self.op.body()).filter(|_| reduces);

        let mut inner_loop = None;
        let outer_loop = in_parallel(at, &outer_bounds, |mut at, outer| {
            let Some(accumulations) = accumulations else {
                let mut inner = Vec::new();
                for bounds in &inner_bounds {
                    let each = at.repeat(bounds.lower, bounds.upper, bounds.step);
                    inner.push(each.counter);
                    at = each.inside;
                }
                let counters = in_order(outer, &inner);
                self.bind(at, &counters, self.maps.len());
                return self.store(at, &counters, &at.take_code(self.op.body()));
            };
            let counters = in_order(outer, &[]);
            let outputs = self.first_output..self.maps.len();
            let initial: Vec<_> = outputs.map(|operand| self.load(at, &counters, operand)).collect();
            let contribute = |at, inner: &[Value<'a>]| {
                self.bind(at, &in_order(outer, inner), self.first_output);
                Accumulation::take_contributions(at, self.op.body(), &accumulations)
            };
            let combine = |at, result: usize, operands| accumulations[result].combine(at, operands);
            let reduction = parallel_loop(at, &inner_bounds, &initial, contribute, combine);
            self.store(at, &counters, &reduction.results());
            inner_loop = Some(reduction);
        });
        outer_loop.into_iter().chain(inner_loop).collect()
    }

    /// Makes the body use these counters, and these elements of the first `operands`.
    fn bind(&self, at: Builder<'a>, counters: &[Value<'a>], operands: usize) {
        for index in self.op.find_all::<linalg::Index>() {
            index.replace_with(&[counters[index.dim() as usize]]);
        }
        for (operand, argument) in self.op.body().arguments().into_iter().enumerate().take(operands) {
            if argument.is_used() {
                argument.replace_with(self.load(at, counters, operand));
            }
        }
    }

    fn load(&self, at: Builder<'a>, counters: &[Value<'a>], operand: usize) -> Value<'a> {
        let source = self.op.operand(operand);
        let Some(ty) = source.ty().memref() else { return source };
        memref::Load::new(at, ty.element, source, &self.subscripts(at, counters, operand)).value()
    }

    fn store(&self, at: Builder<'a>, counters: &[Value<'a>], values: &[Value<'a>]) {
        for (operand, &value) in (self.first_output..).zip(values) {
            memref::Store::new(at, value, self.op.operand(operand), &self.subscripts(at, counters, operand))
                .build();
        }
    }

    fn subscripts(&self, at: Builder<'a>, counters: &[Value<'a>], operand: usize) -> Vec<Value<'a>> {
        self.maps[operand].results.iter().map(|&expr| evaluate(at, expr, counters, &[])).collect()
    }
}

/// How a generic op says that a loop is parallel.
const PARALLEL_ITERATOR: &str = "#linalg.iterator_type<parallel>";

/// The first result of a map that is just this counter.
fn axis_of(map: &AffineMap<'_>, counter: usize) -> Option<usize> {
    map.results.iter().position(|result| matches!(result.node(), AffineNode::Dim(dim) if dim == counter))
}

fn uses_any(expr: AffineExpr<'_>, counters: &[usize]) -> bool {
    use AffineNode::*;
    match expr.node() {
        Dim(counter) => counters.contains(&counter),
        Constant(_) | Symbol(_) => false,
        Add(left, right)
        | Mul(left, right)
        | Mod(left, right)
        | FloorDiv(left, right)
        | CeilDiv(left, right) => uses_any(left, counters) || uses_any(right, counters),
    }
}
