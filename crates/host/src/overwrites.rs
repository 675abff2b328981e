//! Finds the buffers of which a nest writes every element, so that they need no upload.
//!
//! A store does so if only loops lie around it, and its indices sweep the buffer. A dimension of
//! run-time size is swept by a counter that runs up to that size. The others are taken together: their
//! row-major position must be a sum of counters whose weights are the digits of a mixed radix, as in
//! `256 * block + thread`.

use crate::{
    buffers::is_dense,
    requests::{Request, Requests},
    sites::{Captured, captured_buffers, is_site},
    survey::usage_on_device,
};
use rustc_hash::FxHashMap;
use warpbound_analysis::{effects::Summaries, views::Mixed};
use warpbound_ir::{AffineExpr, AffineNode, Builder, DYNAMIC, Op, Value};
use warpbound_ops::{IdKind, Typed, gpu, kernels::launch_arguments, memref, prelude::*};

/// Keeps an index that uses its parts twice from taking exponential time.
const DEEPEST_INDEX: u32 = 10;

/// Puts a [`Request::Overwrites`] before a site for each such buffer.
pub fn mark<'a>(site: Op<'a>, summaries: &mut Summaries<'a>, requests: &mut Requests<'a>) {
    let captured = captured_buffers(site);
    let mut read = Vec::new();
    let mut overwritten = Vec::new();
    for Captured { buffer, uses } in &captured {
        let usage = usage_on_device(uses, summaries);
        if usage.leaves_view || buffer.ty().memref().is_none() {
            return;
        }
        if usage.reads {
            read.push(*buffer);
        } else if is_dense(*buffer) && uses.iter().any(|operand| sweeps(operand.user, site).is_some()) {
            overwritten.push(*buffer);
        }
    }
    if overwritten.is_empty() || summaries.within(site).ends_thread {
        return;
    }
    for buffer in overwritten {
        requests.make(Builder::before(site), Request::Overwrites, &[&[buffer], &read[..]].concat());
    }
}

/// `Some` if an op is a store that writes every element of its buffer.
fn sweeps<'a>(store: Op<'a>, site: Op<'a>) -> Option<()> {
    let Store { buffer, indices, width } = Store::of(store)?;
    let shape = buffer.ty().memref()?.shape;
    let mut counters = Counters::around(store, site)?;
    let mut position = Sum::default();
    let mut elements = 1i64;
    for (dimension, (&size, &index)) in shape.iter().zip(&indices).enumerate().rev() {
        if size != DYNAMIC {
            position = position.plus(&Sum::of(index, DEEPEST_INDEX)?, elements)?;
            elements = elements.checked_mul(size)?;
            continue;
        }
        let bound = counters.open.remove(&index)?.produced_by::<memref::Dim>()?;
        let is_size = bound.source() == buffer && bound.index().constant() == Some(dimension as i64);
        (is_size && (width == 1 || dimension + 1 < shape.len())).then_some(())?;
    }
    // Any other loop of run-time length may have no turn.
    (counters.open.is_empty() && counters.reach(&position, width)? == elements).then_some(())
}

struct Store<'a> {
    buffer: Value<'a>,
    indices: Vec<Value<'a>>,
    /// How many elements it writes, along the last dimension.
    width: i64,
}

impl<'a> Store<'a> {
    fn of(op: Op<'a>) -> Option<Self> {
        match op.typed() {
            Typed::MemrefStore(store) => {
                Some(Self { buffer: store.memref(), indices: store.indices(), width: 1 })
            }
            Typed::VectorStore(store) => {
                let vector = store.value_to_store().ty().vector()?;
                let [width] = vector.shape[..] else { return None };
                // A vector of narrower elements is packed.
                let is_like_elements = vector.element == store.base().ty().memref()?.element
                    && vector.element.scalar_bits()? >= u8::BITS;
                is_like_elements.then(|| Self { buffer: store.base(), indices: store.indices(), width })
            }
            _ => None,
        }
    }
}

/// A counter that takes each of `count` values from zero up, `step` apart.
#[derive(Clone, Copy)]
struct Run {
    step: i64,
    count: i64,
}

/// The counters of the loops around a store.
#[derive(Default)]
struct Counters<'a> {
    fixed: FxHashMap<Value<'a>, Run>,
    /// Those that count by one up to a run-time bound, with that bound.
    open: FxHashMap<Value<'a>, Value<'a>>,
}

impl<'a> Counters<'a> {
    /// `None` unless the store runs for every combination of them.
    fn around(store: Op<'a>, site: Op<'a>) -> Option<Self> {
        let mut counters = Self::default();
        for outer in store.ancestors() {
            match outer.typed() {
                Typed::ScfForall(forall) => {
                    let lowers = Mixed::list(&forall.static_lower_bound(), &forall.dynamic_lower_bound());
                    let uppers = Mixed::list(&forall.static_upper_bound(), &forall.dynamic_upper_bound());
                    let steps = Mixed::list(&forall.static_step(), &forall.dynamic_step());
                    for dim in 0..lowers.len() {
                        counters.add(outer.body().argument(dim), [lowers[dim], uppers[dim], steps[dim]])?;
                    }
                }
                Typed::ScfFor(counted) => {
                    let bounds = [counted.lower_bound(), counted.upper_bound(), counted.step()];
                    counters.add(outer.body().argument(0), bounds.map(Mixed::Dynamic))?;
                }
                Typed::GpuLaunch(launch) if store.block()?.region().blocks().len() == 1 => {
                    counters.add_ids(launch)?;
                }
                _ => return None,
            }
            if outer == site {
                break;
            }
        }
        Some(counters)
    }

    fn add(&mut self, counter: Value<'a>, [lower, upper, step]: [Mixed<'a>; 3]) -> Option<()> {
        let constant = |bound| match bound {
            Mixed::Constant(number) => Some(number),
            Mixed::Dynamic(value) => ValueExt::constant(value),
        };
        (constant(lower)? == 0).then_some(())?;
        match (constant(upper), upper, constant(step)?) {
            (Some(end @ 1..), _, step @ 1..) => {
                self.fixed.insert(counter, Run { step, count: (end - 1) / step + 1 });
            }
            (None, Mixed::Dynamic(bound), 1) => _ = self.open.insert(counter, bound),
            _ => return None,
        }
        Some(())
    }

    fn add_ids(&mut self, launch: gpu::Launch<'a>) -> Option<()> {
        (launch.body().blocks().len() == 1).then_some(())?;
        // Mapping may give the launch other sizes.
        if launch.any(|op| op != *launch && is_site(op)) {
            return Some(());
        }
        let grid = [launch.grid_size_x(), launch.grid_size_y(), launch.grid_size_z()];
        let block = [launch.block_size_x(), launch.block_size_y(), launch.block_size_z()];
        for argument in launch_arguments(launch) {
            let size = match argument.id.kind {
                IdKind::Block => grid[argument.id.axis],
                IdKind::Thread => block[argument.id.axis],
                _ => continue,
            };
            self.add(argument.value, [Mixed::Constant(0), Mixed::Dynamic(size), Mixed::Constant(1)])?;
        }
        Some(())
    }

    /// How many elements from zero up are written, if `width` are at each value of `position`.
    fn reach(&self, position: &Sum<'a>, width: i64) -> Option<i64> {
        let mut digits = Vec::new();
        for (term, &weight) in position.weights.iter().filter(|(_, weight)| **weight != 0) {
            let Term::Counter(counter) = term else { return None };
            let Run { step, count } = *self.fixed.get(counter)?;
            if count > 1 {
                digits.push(Run { step: weight.checked_mul(step)?, count });
            }
        }
        digits.sort_by_key(|digit| digit.step);
        let extend = |reach: i64, digit: &Run| reach.checked_mul(digit.count).filter(|_| digit.step == reach);
        digits.iter().try_fold(width, extend)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term<'a> {
    /// The number 1.
    One,
    /// A value that is taken as it is. It is of use only if it turns out to be a counter.
    Counter(Value<'a>),
    /// An unsigned quotient. It is of use only if that of a remainder cancels it.
    Quotient { dividend: Value<'a>, divisor: i64 },
}

/// A weighted sum of terms.
#[derive(Clone, Default)]
struct Sum<'a> {
    weights: FxHashMap<Term<'a>, i64>,
}

impl<'a> Sum<'a> {
    fn single(term: Term<'a>, weight: i64) -> Self {
        Self { weights: [(term, weight)].into_iter().collect() }
    }

    fn plus(mut self, other: &Self, factor: i64) -> Option<Self> {
        for (&term, &weight) in &other.weights {
            let total = self.weights.entry(term).or_default();
            *total = total.checked_add(weight.checked_mul(factor)?)?;
        }
        Some(self)
    }

    /// One of the two must be a number.
    fn times(&self, other: &Self) -> Option<Self> {
        let number = |sum: &Self| sum.weights.get(&Term::One).copied().filter(|_| sum.weights.len() == 1);
        match number(other) {
            Some(factor) => Self::default().plus(self, factor),
            None => Self::default().plus(other, number(self)?),
        }
    }

    fn of(index: Value<'a>, depth: u32) -> Option<Self> {
        if let Some(number) = index.constant() {
            return Some(Self::single(Term::One, number));
        }
        let Some(producer) = index.producer() else { return Some(Self::single(Term::Counter(index), 1)) };
        let depth = depth.checked_sub(1)?;
        let quotient = |dividend, divisor| Self::single(Term::Quotient { dividend, divisor }, 1);
        match producer.typed() {
            Typed::ArithAddi(sum) => Self::of(sum.lhs(), depth)?.plus(&Self::of(sum.rhs(), depth)?, 1),
            Typed::ArithMuli(product) => {
                Self::of(product.lhs(), depth)?.times(&Self::of(product.rhs(), depth)?)
            }
            Typed::ArithDivui(division) => Some(quotient(division.lhs(), division.rhs().constant()?)),
            Typed::ArithRemui(division) => {
                let divisor = division.rhs().constant()?;
                Self::of(division.lhs(), depth)?
                    .plus(&quotient(division.lhs(), divisor), divisor.checked_neg()?)
            }
            Typed::AffineApply(apply) => {
                let map = apply.map().affine_map()?;
                let operands = apply.map_operands();
                let inputs: Vec<_> =
                    operands.iter().map(|&input| Self::of(input, depth)).collect::<Option<_>>()?;
                let (dimensions, symbols) = inputs.split_at(map.dimensions);
                Self::of_affine(map.results[0], dimensions, symbols)
            }
            _ => None,
        }
    }

    fn of_affine(expression: AffineExpr<'a>, dimensions: &[Self], symbols: &[Self]) -> Option<Self> {
        let part = |part| Self::of_affine(part, dimensions, symbols);
        match expression.node() {
            AffineNode::Constant(number) => Some(Self::single(Term::One, number)),
            AffineNode::Dim(position) => Some(dimensions[position].clone()),
            AffineNode::Symbol(position) => Some(symbols[position].clone()),
            AffineNode::Add(left, right) => part(left)?.plus(&part(right)?, 1),
            AffineNode::Mul(left, right) => part(left)?.times(&part(right)?),
            _ => None,
        }
    }
}
