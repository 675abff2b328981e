//! The threads that share some rows, and how they join their partial results.
//!
//! The grouping depends only on the schedule, so every run gives the same result.

use super::{
    launch::Launch,
    partials::Partial,
    rows::cut_like,
    writer::{Source, Turns, Writer},
};
use crate::{fusion::Member, graph::Index, numbers::Arithmetic, schedules::Teams};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind, Predicate, complex,
    gpu::{self, ShuffleMode},
    memref,
    prelude::*,
};

/// With more partial results than this in shared memory, each lane of a warp reads one.
const MOST_READ_BY_ONE: i64 = 4;

/// One thread's view of its team.
pub struct Team<'t, 'a> {
    pub launch: Launch<'a>,
    pub teams: &'t Teams,
    /// Whether each thread takes columns that follow each other, and no partial result passes one of later columns.
    pub keeps_order: bool,
    /// The team's number in its block.
    slot: Value<'a>,
    /// The thread's number in its team.
    pub lane: Value<'a>,
    /// The block's number among those that share the rows.
    pub part: Value<'a>,
    /// A team past the end repeats the work of the last one, and stores nothing.
    pub rows: Vec<Index>,
    /// Whether its rows lie before the end; `None` if those of all teams do.
    pub is_real: Option<Value<'a>>,
}

/// The partial results of the warps of each team, in shared memory.
struct Stored<'a> {
    /// One for each value of a row's partial results.
    buffers: Vec<Value<'a>>,
    /// How many each row has.
    groups: i64,
}

impl<'t, 'a> Team<'t, 'a> {
    /// Writes the loops of a launch. Gives a writer inside them.
    pub fn launch<'s>(source: Source<'s, 'a>, at: Builder<'a>, teams: &'t Teams) -> (Self, Writer<'s, 'a>) {
        let run = teams.run_of_rows();
        let count = source.sizes.write(at, &source.kernel.rows);
        let runs = at.quotient(count, at.index(run.length));
        let blocks = at.times(at.parts(runs, teams.in_block), at.index(teams.parts));
        let launch = Launch::of_whole_blocks(at, blocks, teams.threads());
        let at = launch.inside;
        let mut writer = Writer::new(source, at);

        let fastest = at.index(if teams.are_neighbours { teams.lanes } else { teams.in_block });
        let (fast, slow) = (at.remainder(launch.thread, fastest), at.quotient(launch.thread, fastest));
        let (lane, slot) = if teams.are_neighbours { (fast, slow) } else { (slow, fast) };
        let part = at.remainder(launch.block, at.index(teams.parts));
        let first = at.times(at.quotient(launch.block, at.index(teams.parts)), at.index(teams.in_block));
        let mut number = at.plus(first, slot);
        let mut is_real = None;
        if teams.in_block > 1 && source.kernel.rows.factor() % teams.rows() != 0 {
            is_real = Some(at.compare(Predicate::Slt, number, runs));
            number = at.least(number, at.plus(runs, at.index(-1)));
        }
        let rows = writer.bind_run(number, &run, &source.kernel.rows);

        let graph = writer.graph;
        let keeps_order = source.kernel.reductions(graph).any(|member| graph.nodes[member.node].keeps_order);
        (Self { launch, teams, keeps_order, slot, lane, part, rows, is_real }, writer)
    }

    /// Gives every thread the partial results of its whole team. There is one for each member, for one row
    /// after the other.
    pub fn join(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        own: Vec<Partial<'a>>,
    ) -> Vec<Partial<'a>> {
        let members = members.repeat(self.rows.len());
        let (own, stored) = self.join_in_warps(writer, &members, own);
        match stored {
            Some(stored) if self.reads_by_lanes(writer, &stored, &own) => {
                self.read_by_lanes(writer, &members, &stored, &own)
            }
            Some(stored) => self.read_all(writer, &members, &stored, &own),
            None => own,
        }
    }

    /// [`Self::join`] where only the thread that stores the results of the rows goes on.
    pub fn join_for_leader(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        own: Vec<Partial<'a>>,
        go_on: impl FnOnce(&mut Writer<'_, 'a>, &[Partial<'a>]),
    ) {
        let at = writer.at;
        let members = members.repeat(self.rows.len());
        let (own, stored) = self.join_in_warps(writer, &members, own);
        let is_leader = writer.both(Some(at.compare(Predicate::Eq, self.lane, at.index(0))), self.is_real);
        writer.when(is_leader, |writer| match stored {
            Some(stored) => {
                let totals = self.read_all(writer, &members, &stored, &own);
                go_on(writer, &totals);
            }
            None => go_on(writer, &own),
        });
    }

    /// Joins by shuffles. If a team has several warps, each then stores its results.
    fn join_in_warps(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        own: Vec<Partial<'a>>,
    ) -> (Vec<Partial<'a>>, Option<Stored<'a>>) {
        if members.is_empty() {
            return (own, None);
        }
        let can_shuffle = own.iter().flatten().all(|value| can_shuffle(value.ty()));
        let lanes = self.teams.lanes;
        let in_a_warp =
            if can_shuffle { (writer.source.warp_size / self.stride()).clamp(1, lanes) } else { 1 };
        let own = self.join_lanes(writer, members, own, in_a_warp);
        let stored = (in_a_warp < lanes).then(|| self.store(writer.at, &own, in_a_warp));
        (own, stored)
    }

    /// From one lane of a team to the next, in threads.
    fn stride(&self) -> i64 {
        if self.teams.are_neighbours { 1 } else { self.teams.in_block }
    }

    /// Gives each of every `count` lanes the partial results of them all.
    fn join_lanes(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        mut own: Vec<Partial<'a>>,
        count: i64,
    ) -> Vec<Partial<'a>> {
        let at = writer.at;
        let warp_size = writer.source.warp_size;
        for distance in (0..count.ilog2()).map(|level| 1 << level) {
            let is_earlier = self.keeps_order.then(|| {
                at.compare(
                    Predicate::Eq,
                    at.with_constant(OpKind::ArithAndi, self.lane, distance),
                    at.index(0),
                )
            });
            for (member, own) in members.iter().zip(&mut own) {
                let other: Vec<_> = own
                    .iter()
                    .map(|&value| shuffle(at, value, distance * self.stride(), warp_size))
                    .collect();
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
        own
    }

    /// Each `group` lanes have the same partial results, which the first of them stores.
    fn store(&self, at: Builder<'a>, own: &[Partial<'a>], group: i64) -> Stored<'a> {
        let groups = self.teams.lanes / group;
        let values = own.concat();
        let of_row = &values[..values.len() / self.rows.len()];
        let shape = self.in_order(groups, self.teams.rows());
        let buffers = of_row.iter().map(|value| self.launch.shared_buffer(value.ty(), &shape)).collect();
        let stored = Stored { buffers, groups };

        let by_first =
            at.when(at.compare(Predicate::Eq, at.remainder(self.lane, at.index(group)), at.index(0)));
        let group = by_first.quotient(self.lane, by_first.index(group));
        for (place, values) in self.places(by_first, group).iter().zip(values.chunks(of_row.len())) {
            store_each(by_first, values, &stored.buffers, place);
        }
        gpu::Barrier::new(at).build();
        stored
    }

    /// The dimensions of a shared buffer. What one thread reads together lies together.
    fn in_order<T>(&self, group: T, row: T) -> [T; 2] {
        if self.teams.are_neighbours { [row, group] } else { [group, row] }
    }

    /// Where a group's results are, for each of the team's rows.
    fn places(&self, at: Builder<'a>, group: Value<'a>) -> Vec<[Value<'a>; 2]> {
        let count = self.rows.len() as i64;
        let first = at.times(self.slot, at.index(count));
        (0..count).map(|row| self.in_order(group, at.plus(first, at.index(row)))).collect()
    }

    fn load(&self, at: Builder<'a>, stored: &Stored<'a>, group: Value<'a>) -> Vec<Value<'a>> {
        self.places(at, group).iter().flat_map(|place| load_each(at, &stored.buffers, place)).collect()
    }

    /// The thread reads the results of all groups, and joins them in order.
    fn read_all(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        stored: &Stored<'a>,
        like: &[Partial<'a>],
    ) -> Vec<Partial<'a>> {
        let at = writer.at;
        let first = self.load(at, stored, at.index(0));
        let others = Turns { first: at.index(1), end: at.index(stored.groups), step: at.index(1) };
        let totals = writer.repeat(others, &first, |writer, group, carried| {
            let next = self.load(writer.at, stored, group);
            writer.all_joined(members, &cut_like(carried, like), &cut_like(&next, like))
        });
        cut_like(&totals, like)
    }

    /// Whether there are many groups, and each warp has a lane of the team for each.
    fn reads_by_lanes(&self, writer: &Writer<'_, 'a>, stored: &Stored<'a>, like: &[Partial<'a>]) -> bool {
        let fits_warp = stored.groups * self.stride() <= writer.source.warp_size;
        stored.groups > MOST_READ_BY_ONE
            && fits_warp
            && like.iter().flatten().all(|value| can_shuffle(value.ty()))
    }

    fn read_by_lanes(
        &self,
        writer: &mut Writer<'_, 'a>,
        members: &[&Member],
        stored: &Stored<'a>,
        like: &[Partial<'a>],
    ) -> Vec<Partial<'a>> {
        let at = writer.at;
        let one = self.load(at, stored, at.remainder(self.lane, at.index(stored.groups)));
        self.join_lanes(writer, members, cut_like(&one, like), stored.groups)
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
