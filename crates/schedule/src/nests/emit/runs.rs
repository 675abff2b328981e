//! Gives each thread of an elementwise nest a run of neighbouring iterations.
//!
//! The iterations are independent, so the thread takes each op for all of them before the next op. Its accesses
//! to neighbouring elements then stand together, and are joined later whatever may overlap.

use super::grid::over_all_threads;
use crate::{emit::Copies, nests::counted::Bounds, numbers::Arithmetic, schedules::MOST_UNROLLED_WEIGHT};
use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{OpKind, Predicate, Typed, prelude::*};
use warpbound_target::WIDEST_ACCESS;

/// With fewer iterations than this, a kernel gains more from threads than from wide accesses.
const LEAST_ITERATIONS: i64 = 1 << 15;

/// A kernel that has been written with a thread for each iteration.
pub(super) struct Spread<'s, 'a> {
    /// Its loop over blocks.
    pub op: Op<'a>,
    pub dimensions: &'s [Bounds<Value<'a>>],
    pub counters: &'s [Value<'a>],
    /// The ops of one iteration.
    pub body: Vec<Op<'a>>,
}

impl<'a> Spread<'_, 'a> {
    /// Replaces the kernel by one with runs, if all its accesses suit them.
    pub fn give_runs(&self) {
        let Some(length) = self.run_length() else { return };
        let at = Builder::before(self.op);
        let mut dimensions = self.dimensions.to_vec();
        let last = dimensions.last_mut().expect("a run has a dimension");
        let end = last.upper;
        last.step = at.index(length);
        let each = over_all_threads(at, &dimensions);

        let at = each.inside;
        let (&first, outer) = each.counters.split_last().expect("a counter for each dimension");
        let write_run = |at: Builder<'a>| {
            let counters: Vec<_> = (0..length).map(|element| at.plus(first, at.index(element))).collect();
            self.write_together(at, outer, &counters);
            Vec::new()
        };
        let write_rest = |at: Builder<'a>| {
            let each = at.repeat(first, end, at.index(1));
            self.write_together(each.inside, outer, &[each.counter]);
            Vec::new()
        };
        if end.constant().is_some_and(|end| end % length == 0) {
            write_run(at);
        } else {
            let left = at.binary(OpKind::ArithSubi, end, first);
            at.choose_values(at.compare(Predicate::Sge, left, at.index(length)), write_run, write_rest);
        }
        self.op.erase();
    }

    /// Writes the iterations that have these values of the last counter.
    fn write_together(&self, at: Builder<'a>, outer: &[Value<'a>], lasts: &[Value<'a>]) {
        let mut iterations = Vec::new();
        for last in lasts {
            let mut copies = Copies::default();
            self.counters
                .iter()
                .zip(outer.iter().chain([last]))
                .for_each(|(&old, &new)| copies.set(old, new));
            iterations.push(copies);
        }
        for &op in &self.body {
            iterations.iter_mut().for_each(|copies| _ = copies.copy(at, op));
        }
    }

    /// `None` unless the body only loads, computes and stores, and each access either goes along aligned rows
    /// with the last counter or does not depend on it.
    fn run_length(&self) -> Option<i64> {
        let (last, &counter) = self.dimensions.last().zip(self.counters.last())?;
        let counts = self.dimensions.iter().map(|bounds| bounds.upper.constant().unwrap_or(LEAST_ITERATIONS));
        let is_large = counts.fold(1, i64::saturating_mul) >= LEAST_ITERATIONS;
        (is_large && last.lower.constant() == Some(0) && last.step.constant() == Some(1)).then_some(())?;

        let mut varying = FxHashSet::from_iter([counter]);
        let mut moving = Vec::new();
        for &op in &self.body {
            match access_of(op) {
                Some(Access { buffer, mut subscripts }) => {
                    moving.extend(subscripts.pop_if(|last| *last == counter).map(|_| buffer));
                    if subscripts.iter().chain([&buffer]).any(|value| varying.contains(value)) {
                        return None;
                    }
                }
                None => op.only_computes().then_some(())?,
            }
            if op.operands().iter().any(|operand| varying.contains(operand)) {
                varying.extend(op.results());
            }
        }

        let types: Vec<_> = moving.iter().map(|buffer| buffer.ty().memref()).collect::<Option<_>>()?;
        let widest = types.iter().map(|ty| ty.element.layout().map(|layout| layout.bytes)).max()??;
        let length = (WIDEST_ACCESS / widest.max(1)) as i64;
        let has_aligned_rows = types.iter().all(|ty| {
            let strides = ty.strided_layout().map(|layout| layout.strides).unwrap_or_default();
            let is_aligned = |&stride: &i64| stride != DYNAMIC && stride % length.max(1) == 0;
            let has_rows =
                strides.split_last().is_some_and(|(&last, outer)| last == 1 && outer.iter().all(is_aligned));
            has_rows && ty.element.scalar_bits().is_some()
        });
        let is_small = length * self.body.len() as i64 <= MOST_UNROLLED_WEIGHT;
        (length > 1 && has_aligned_rows && is_small).then_some(length)
    }
}

/// A load or a store.
struct Access<'a> {
    buffer: Value<'a>,
    subscripts: Vec<Value<'a>>,
}

fn access_of(op: Op<'_>) -> Option<Access<'_>> {
    match op.typed() {
        Typed::MemrefLoad(load) => Some(Access { buffer: load.memref(), subscripts: load.indices() }),
        Typed::MemrefStore(store) => Some(Access { buffer: store.memref(), subscripts: store.indices() }),
        _ => None,
    }
}
