//! Finds the buffers of which a nest writes every element, so that they need no upload.
//!
//! A store does so if its indices sweep the buffer. A dimension of
//! run-time size is swept by a counter that runs up to that size. The others are taken together: their
//! row-major position must be a sum of counters whose weights are the digits of a mixed radix, as in
//! `256 * block + thread`. Only loops may lie around the store, and *guards*: branches and bounds of a
//! partial tile that say no more than that this position is in the buffer.

mod sums;

use crate::{
    buffers::is_dense,
    requests::{Request, Requests},
    sites::{Captured, captured_buffers, is_site},
    survey::usage_on_device,
};
use rustc_hash::FxHashMap;
use sums::{Sum, Term};
use warpbound_analysis::{effects::Summaries, views::Mixed};
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{
    IdKind, Predicate, Typed, arith, gpu, kernels::launch_arguments, memref, prelude::*, scf,
};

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
            position = position.plus(&Sum::of(index)?, elements)?;
            elements = elements.checked_mul(size)?;
            continue;
        }
        let bound = counters.open.remove(&index)?.produced_by::<memref::Dim>()?;
        let is_size = bound.source() == buffer && bound.index().constant() == Some(dimension as i64);
        (is_size && (width == 1 || dimension + 1 < shape.len())).then_some(())?;
    }
    let in_buffer = position.clone().plus(&Sum::number(elements), -1)?;
    let skips_no_element = counters.guards.iter().all(|guard| *guard == in_buffer);
    // Any other loop of run-time length may have no turn.
    (skips_no_element && counters.open.is_empty() && counters.reach(&position, width)? >= elements)
        .then_some(())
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
    /// The store runs where each of these is negative.
    guards: Vec<Sum<'a>>,
}

impl<'a> Counters<'a> {
    /// `None` unless the store runs for every combination of them that the guards allow.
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
                Typed::ScfIf(branch) => counters.add_guard(branch, store)?,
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
        let step = constant(step).filter(|&step| step > 0)?;
        let end = match (constant(upper), upper) {
            (None, Mixed::Dynamic(bound)) => match Sum::of_minimum(bound) {
                Some(limits) => self.add_limits(counter, limits)?,
                None => {
                    self.open.insert(counter, bound);
                    return (step == 1).then_some(());
                }
            },
            (end, _) => end?,
        };
        (end > 0).then_some(())?;
        self.fixed.insert(counter, Run { step, count: (end - 1) / step + 1 });
        Some(())
    }

    /// Of the limits of a partial tile's counter, gives the least number and makes guards of the rest.
    fn add_limits(&mut self, counter: Value<'a>, limits: Vec<Sum<'a>>) -> Option<i64> {
        for limit in limits.iter().filter(|limit| limit.constant().is_none()) {
            self.guards.push(Sum::of(counter)?.plus(limit, -1)?);
        }
        limits.iter().filter_map(Sum::constant).min()
    }

    fn add_guard(&mut self, branch: scf::If<'a>, store: Op<'a>) -> Option<()> {
        let mut blocks = std::iter::once(store).chain(store.ancestors()).filter_map(Op::block);
        blocks.any(|block| Some(block) == branch.then_region().entry()).then_some(())?;
        let test = branch.condition().produced_by::<arith::Cmpi>()?;
        let left = Sum::of(test.lhs())?;
        let is_less = match test.predicate() {
            Predicate::Slt => true,
            // What is never negative is less in both senses.
            Predicate::Ult => left.weights.values().all(|&weight| weight > 0),
            _ => false,
        };
        let guard = left.clone().plus(&Sum::of(test.rhs())?, -1)?;
        // A value that is added on both sides may be any, and make one of them wrap.
        let cancels = left.weights.keys().any(|term| *term != Term::One && !guard.weights.contains_key(term));
        self.guards.push(guard);
        (is_less && !cancels).then_some(())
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
        for (term, &weight) in &position.weights {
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
