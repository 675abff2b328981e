//! Joining the partial results of a team's threads, so that each thread has the total.
//!
//! The grouping depends only on the team's size, so every run gives the same result. A value never
//! passes one from a later thread.

use super::shared::combine_each;
use crate::{buffers::workgroup_space, launch::Kernel, mixed::MixedExt};
use warpbound_analysis::{
    combiners::Combiner,
    parts::{join, split},
    views::Mixed,
};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*, simt};
use warpbound_plan::Sharing;

/// The longest vector that `simt` shuffles.
const MOST_SHUFFLED_ELEMENTS: i64 = 16;

/// The threads that share a reduction.
pub struct Threads<'a, 'm> {
    /// What they run in.
    pub kernel: Kernel<'a>,
    /// How they share it.
    pub sharing: Sharing,
    /// This one's number among them.
    pub id: Value<'a>,
    /// How many such teams a block has.
    pub teams: u64,
    /// The number of this one's team.
    pub team: Value<'a>,
    /// Creates a barrier for them.
    pub meet: &'m dyn Fn(Builder<'a>),
}

/// What the threads have reduced on their own.
pub struct Partials<'a> {
    /// This thread's value of each result.
    pub values: Vec<Value<'a>>,
    /// How many threads, from the first, have values that count.
    pub count: Mixed<'a>,
}

/// Whether a value of this type can pass from lane to lane.
pub fn can_shuffle(ty: Type<'_>) -> bool {
    let is_usual = |scalar: Type<'_>| {
        let is_integer = scalar.is_signless() && matches!(scalar.int_bits(), Some(8 | 16 | 32 | 64));
        // `tf32` is stored in 32 bits, but has 19.
        is_integer || matches!(scalar.float_bits(), Some(16 | 32 | 64))
    };
    match ty.vector() {
        Some(vector) => matches!(vector.shape[..], [1..=MOST_SHUFFLED_ELEMENTS]) && is_usual(vector.element),
        None => is_usual(ty) || is_truth_value(ty),
    }
}

fn is_truth_value(ty: Type<'_>) -> bool {
    ty.is_signless() && ty.int_bits() == Some(1)
}

impl<'a> Threads<'a, '_> {
    /// Combines the `initial` values with all partial results.
    pub fn join(
        &self,
        at: Builder<'a>,
        combiners: &[Combiner<'a>],
        partials: Partials<'a>,
        initial: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let count = partials.count;
        let of_warp = self.join_lanes(at, combiners, partials);
        if self.sharing.slots() > 0 {
            return self.join_warps(at, combiners, Partials { values: of_warp, count }, initial);
        }
        let totals = self.read_lane(at, &of_warp, at.index(0));
        let combine = |at| combine_each(at, combiners, initial, &totals);
        match count {
            Mixed::Constant(_) => combine(at),
            Mixed::Dynamic(count) => {
                let has_any = at.compare(Predicate::Ne, count, at.index(0));
                at.choose_values(has_any, combine, |_| initial.to_vec())
            }
        }
    }

    /// Joins neighbours, then pairs of those, and so on. The first lane ends with its warp's total.
    fn join_lanes(
        &self,
        at: Builder<'a>,
        combiners: &[Combiner<'a>],
        partials: Partials<'a>,
    ) -> Vec<Value<'a>> {
        let Sharing { threads, lanes, .. } = self.sharing;
        let all_count = partials.count.known().is_some_and(|count| (count as u64).is_multiple_of(lanes));
        let mut own = partials.values;
        for level in 0..lanes.min(threads).next_power_of_two().ilog2() {
            let distance = 1 << level;
            let partner = at.with_constant(OpKind::ArithXori, self.id, distance);
            let of_partner = self.read_lane(at, &own, partner);
            let combine = |at| combine_each(at, combiners, &own, &of_partner);
            own = if all_count {
                combine(at)
            } else {
                let later = at.with_constant(OpKind::ArithOri, self.id, distance);
                let both_count = at.compare(Predicate::Ult, later, partials.count.materialize(at));
                at.choose_values(both_count, combine, |_| own.clone())
            };
        }
        own
    }

    /// The first lane of each warp stores its total, and then every thread combines them all.
    fn join_warps(
        &self,
        at: Builder<'a>,
        combiners: &[Combiner<'a>],
        of_warp: Partials<'a>,
        initial: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let lanes = self.sharing.lanes as i64;
        let slots = self.sharing.slots() as i64;
        let first_slot = at.with_constant(OpKind::ArithMuli, self.team, slots);
        let warp = at.with_constant(OpKind::ArithDivui, self.id, lanes);
        let own_slot = at.binary(OpKind::ArithAddi, first_slot, warp);
        let lane = at.with_constant(OpKind::ArithRemui, self.id, lanes);
        let by_first_lane = at.when(at.compare(Predicate::Eq, lane, at.index(0)));

        let mut stores = Vec::new();
        for part in of_warp.values.iter().flat_map(|&value| split(by_first_lane, value)).collect::<Vec<_>>() {
            let ty = part.ty().buffer(&[slots * self.teams as i64], Some(workgroup_space(at.context)));
            let alignment = part.ty().layout().map_or(1, |layout| layout.alignment);
            let storage = self.kernel.add_shared(ty, at.location, alignment);
            stores.push(memref::Store::new(by_first_lane, part, storage, &[own_slot]).build());
        }
        (self.meet)(at);

        let warps = match of_warp.count {
            Mixed::Constant(_) => at.index(slots),
            Mixed::Dynamic(count) => at.with_constant(OpKind::ArithCeildivui, count, lanes),
        };
        at.repeat_carrying([at.index(0), warps, at.index(1)], initial, |at, warp, totals| {
            let slot = at.binary(OpKind::ArithAddi, first_slot, warp);
            let load = |store: &memref::Store<'a>| {
                memref::Load::new(at, store.value().ty(), store.memref(), &[slot]).value()
            };
            let mut parts = stores.iter().map(load).collect::<Vec<_>>().into_iter();
            let values: Vec<_> = totals.iter().map(|total| join(at, total.ty(), &mut parts)).collect();
            combine_each(at, combiners, totals, &values)
        })
    }

    /// What `values` are in another lane of this warp. Only the low bits of `source` count.
    fn read_lane(&self, at: Builder<'a>, values: &[Value<'a>], source: Value<'a>) -> Vec<Value<'a>> {
        let word = at.context.int(u32::BITS);
        let mask = self.lanes_of_warp(at);
        let source = at.resize_unsigned(source, word);
        let width = at.int(word, self.sharing.lanes as i64);
        let shuffle = |part: Value<'a>| {
            let sent = if is_truth_value(part.ty()) { at.resize_unsigned(part, word) } else { part };
            let received = simt::ShuffleIdx::new(at, sent.ty(), mask, sent, source, width).value();
            at.resize_unsigned(received, part.ty())
        };
        let read = |&value: &Value<'a>| {
            let parts: Vec<_> = split(at, value).into_iter().map(shuffle).collect();
            join(at, value.ty(), &mut parts.into_iter())
        };
        values.iter().map(read).collect()
    }

    /// The mask of the lanes that this warp has. The last warp of a block may not be full.
    fn lanes_of_warp(&self, at: Builder<'a>) -> Value<'a> {
        let Sharing { threads, lanes, .. } = self.sharing;
        let mask_type = at.context.int(u64::BITS);
        let full = at.int(mask_type, -1);
        let in_last = threads % lanes;
        if in_last == 0 {
            return full;
        }
        let is_in_last = at.compare(Predicate::Uge, self.id, at.index((threads - in_last) as i64));
        at.select(is_in_last, at.int(mask_type, ((1u64 << in_last) - 1) as i64), full)
    }
}
