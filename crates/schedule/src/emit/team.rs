//! The threads that share a row: which columns each takes, and how they join their partial results.
//!
//! The grouping depends only on the schedule, so every run gives the same result.

use super::{
    launch::Launch,
    partials::Partial,
    threads::cut_like,
    writer::{Clamped, Source, Turns, Writer},
};
use crate::{
    fusion::Member,
    graph::Size,
    numbers::Arithmetic,
    schedules::{Teams, parts_of},
};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind, Predicate, complex,
    gpu::{self, ShuffleMode},
    memref,
    prelude::*,
};

/// One thread's view of its team.
pub struct Team<'t, 'a> {
    pub launch: Launch<'a>,
    teams: &'t Teams,
    /// Whether each thread takes a run of columns, and no partial result passes one of later columns.
    keeps_order: bool,
    /// The team's number in its block.
    slot: Value<'a>,
    /// The thread's number in its team.
    lane: Value<'a>,
    /// The block's number among those that share the row.
    pub part: Value<'a>,
    pub row: Clamped<'a>,
}

impl<'t, 'a> Team<'t, 'a> {
    /// Writes the loops of a launch. Gives a writer inside them that is at the team's row.
    pub fn launch<'s>(source: Source<'s, 'a>, at: Builder<'a>, teams: &'t Teams) -> (Self, Writer<'s, 'a>) {
        let rows = &source.kernel.rows;
        let blocks = at.times(at.parts(source.sizes.write(at, rows), teams.rows), at.index(teams.parts));
        let launch = Launch::of_whole_blocks(at, blocks, teams.threads());
        let at = launch.inside;
        let mut writer = Writer::new(source, at);

        let fastest = at.index(if teams.are_neighbours { teams.lanes } else { teams.rows });
        let (fast, slow) = (at.remainder(launch.thread, fastest), at.quotient(launch.thread, fastest));
        let (lane, slot) = if teams.are_neighbours { (fast, slow) } else { (slow, fast) };
        let part = at.remainder(launch.block, at.index(teams.parts));
        let first_row = at.times(at.quotient(launch.block, at.index(teams.parts)), at.index(teams.rows));
        let row = writer.clamp(at.plus(first_row, slot), rows, teams.rows);
        writer.row = row.index.clone();

        let graph = writer.graph;
        let keeps_order = source.kernel.reductions(graph).any(|member| graph.nodes[member.node].keeps_order);
        (Self { launch, teams, keeps_order, slot, lane, part, row }, writer)
    }

    /// Whether this is the thread that stores the results of a row.
    pub fn is_leader(&self, writer: &Writer<'_, 'a>) -> Option<Value<'a>> {
        let at = writer.at;
        writer.both(Some(at.compare(Predicate::Eq, self.lane, at.index(0))), self.row.is_real)
    }

    /// The thread's share of a number of columns.
    pub fn share(&self, at: Builder<'a>, columns: Value<'a>) -> Turns<'a> {
        let sharers = self.teams.parts * self.teams.lanes;
        let sharer = at.plus(at.times(self.part, at.index(self.teams.lanes)), self.lane);
        if !self.keeps_order {
            return Turns { first: sharer, end: columns, step: sharers };
        }
        let length = at.parts(columns, sharers);
        let first = at.times(sharer, length);
        Turns { first, end: at.least(at.plus(first, length), columns), step: 1 }
    }

    /// The same one by one, if the schedule unrolls them.
    pub fn kept_columns(&self, writer: &mut Writer<'_, 'a>, columns: &Size) -> Option<Vec<Clamped<'a>>> {
        let count = columns.known().filter(|_| self.teams.keeps_row)?;
        let at = writer.at;
        let lanes = self.teams.lanes;
        let each = parts_of(count, lanes);
        let (lane_stride, turn_stride) = if self.keeps_order { (each, 1) } else { (1, lanes) };
        let first = at.times(self.lane, at.index(lane_stride));
        let column = |turn: i64| {
            let position = at.plus(first, at.index(turn * turn_stride));
            let of_last_lane = (lanes - 1) * lane_stride + turn * turn_stride;
            match of_last_lane < count {
                true => Clamped { index: writer.bind(position, columns), is_real: None },
                false => writer.clamp(position, columns, each * lanes),
            }
        };
        Some((0..each).map(column).collect())
    }

    /// Gives every thread the partial results of its whole team.
    pub fn join(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        mut own: Vec<Partial<'a>>,
    ) -> Vec<Partial<'a>> {
        if members.is_empty() {
            return own;
        }
        let at = writer.at;
        let warp_size = writer.source.warp_size;
        // From one lane of a team to the next, in threads.
        let stride = if self.teams.are_neighbours { 1 } else { self.teams.rows };
        let can_shuffle = own.iter().flatten().all(|value| can_shuffle(value.ty()));
        let in_a_warp = if can_shuffle { (warp_size / stride).clamp(1, self.teams.lanes) } else { 1 };

        for distance in (0..in_a_warp.ilog2()).map(|level| 1 << level) {
            let is_earlier = self.keeps_order.then(|| {
                at.compare(
                    Predicate::Eq,
                    at.with_constant(OpKind::ArithAndi, self.lane, distance),
                    at.index(0),
                )
            });
            for (member, own) in members.iter().zip(&mut own) {
                let other: Vec<_> =
                    own.iter().map(|&value| shuffle(at, value, distance * stride, warp_size)).collect();
                *own = match is_earlier {
                    Some(is_earlier) => {
                        let (earlier, later) =
                            (select(at, is_earlier, own, &other), select(at, is_earlier, &other, own));
                        writer.joined(member, &earlier, &later)
                    }
                    None => writer.joined(member, own, &other),
                };
            }
        }
        if in_a_warp == self.teams.lanes { own } else { self.join_warps(writer, members, &own, in_a_warp) }
    }

    /// Each `group` lanes have one partial result. The first of them stores it, and then all read them all.
    fn join_warps(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        own: &[Partial<'a>],
        group: i64,
    ) -> Vec<Partial<'a>> {
        let at = writer.at;
        let groups = self.teams.lanes / group;
        let values = own.concat();
        let buffer = |value: &Value<'a>| self.launch.shared_buffer(value.ty(), &[groups, self.teams.rows]);
        let buffers: Vec<_> = values.iter().map(buffer).collect();

        let by_first =
            at.when(at.compare(Predicate::Eq, at.remainder(self.lane, at.index(group)), at.index(0)));
        store_each(
            by_first,
            &values,
            &buffers,
            &[by_first.quotient(self.lane, by_first.index(group)), self.slot],
        );
        gpu::Barrier::new(at).build();

        let first = load_each(at, &buffers, &[at.index(0), self.slot]);
        let others = Turns { first: at.index(1), end: at.index(groups), step: 1 };
        let totals = writer.repeat(others, &first, |writer, group, carried| {
            let next = load_each(writer.at, &buffers, &[group, self.slot]);
            writer.all_joined(members, &cut_like(carried, own), &cut_like(&next, own))
        });
        cut_like(&totals, own)
    }
}

pub fn select<'a>(
    at: Builder<'a>,
    condition: Value<'a>,
    yes: &[Value<'a>],
    no: &[Value<'a>],
) -> Vec<Value<'a>> {
    yes.iter().zip(no).map(|(&yes, &no)| at.select(condition, yes, no)).collect()
}

/// Loads the same element of each buffer.
pub fn load_each<'a>(at: Builder<'a>, buffers: &[Value<'a>], place: &[Value<'a>]) -> Vec<Value<'a>> {
    let load = |&buffer: &Value<'a>| {
        memref::Load::new(at, buffer.ty().memref().expect("a ranked memref").element, buffer, place).value()
    };
    buffers.iter().map(load).collect()
}

/// The opposite of [`load_each`].
pub fn store_each<'a>(at: Builder<'a>, values: &[Value<'a>], buffers: &[Value<'a>], place: &[Value<'a>]) {
    for (&value, &buffer) in values.iter().zip(buffers) {
        memref::Store::new(at, value, buffer, place).build();
    }
}

fn can_shuffle(ty: Type<'_>) -> bool {
    let ty = ty.complex_part().unwrap_or(ty);
    let is_integer = ty.is_signless() && matches!(ty.int_bits(), Some(1 | 8 | 16 | 32 | 64));
    is_integer || matches!(ty.float_bits(), Some(16 | 32 | 64))
}

/// The value of the thread whose number differs from this one's in the bit `distance`.
pub fn shuffle<'a>(at: Builder<'a>, value: Value<'a>, distance: i64, warp_size: i64) -> Value<'a> {
    let ty = value.ty();
    if let Some(part) = ty.complex_part() {
        let parts = [complex::Re::new(at, part, value).value(), complex::Im::new(at, part, value).value()];
        let [real, imaginary] = parts.map(|part| shuffle(at, part, distance, warp_size));
        return complex::Create::new(at, ty, real, imaginary).value();
    }
    if ty.is_index() {
        let word = at.resize_unsigned(value, at.context.int(i64::BITS));
        return at.resize_unsigned(shuffle(at, word, distance, warp_size), ty);
    }
    let [distance, width] = [distance, warp_size].map(|number| at.int(at.context.int(i32::BITS), number));
    gpu::Shuffle::new(at, ty, value, distance, width, ShuffleMode::Xor).value()
}
