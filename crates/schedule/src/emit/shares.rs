//! Which columns of its rows each thread of a team takes.

use super::{
    team::Team,
    writer::{Turns, Writer},
};
use crate::{
    graph::{Index, Size},
    numbers::Arithmetic,
    schedules::{Run, parts_of},
};
use warpbound_ir::Value;
use warpbound_ops::{Predicate, prelude::*};

/// One thread's columns.
pub struct Share<'s, 'a> {
    team: &'s Team<'s, 'a>,
    columns: &'s Size,
    run: Run,
    /// All its runs, if the schedule unrolls them.
    kept: Option<Vec<Taken<'a>>>,
}

/// A run of columns. A thread whose run lies past the end repeats the last one, and must not use it.
pub struct Taken<'a> {
    pub columns: Vec<Index>,
    /// Whether it lies before the end; `None` if it does in all threads.
    pub is_real: Option<Value<'a>>,
}

impl<'s, 'a> Share<'s, 'a> {
    pub fn of(writer: &mut Writer<'_, 'a>, team: &'s Team<'s, 'a>, columns: &'s Size) -> Self {
        let mut share = Self { team, columns, run: team.teams.run_of_columns(), kept: None };
        share.kept =
            columns.known().filter(|_| team.teams.keeps_row).map(|count| share.unroll(writer, count));
        share
    }

    fn unroll(&self, writer: &mut Writer<'_, 'a>, columns: i64) -> Vec<Taken<'a>> {
        let at = writer.at;
        let lanes = self.team.teams.lanes;
        let runs = columns / self.run.length;
        let each = parts_of(runs, lanes);
        let (lane_stride, turn_stride) = if self.team.keeps_order { (each, 1) } else { (1, lanes) };
        let first = at.times(self.team.lane, at.index(lane_stride));
        let take = |turn: i64| {
            let mut number = at.plus(first, at.index(turn * turn_stride));
            let of_last_lane = (lanes - 1) * lane_stride + turn * turn_stride;
            let is_real = (of_last_lane >= runs).then(|| at.compare(Predicate::Ult, number, at.index(runs)));
            if is_real.is_some() {
                number = at.least(number, at.index(runs - 1));
            }
            Taken { columns: writer.bind_run(number, &self.run, self.columns), is_real }
        };
        (0..each).map(take).collect()
    }

    /// Takes all the thread's columns, a few runs at a time. `take` gets the carried values, and gives the next ones.
    pub fn go_along(
        &self,
        writer: &mut Writer<'_, 'a>,
        initial: &[Value<'a>],
        take: impl Fn(&mut Writer<'_, 'a>, &[Taken<'a>], &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        if let Some(kept) = &self.kept {
            return take(writer, kept, initial);
        }
        let at = writer.at;
        let teams = self.team.teams;
        let sharers = teams.parts * teams.lanes;
        let sharer = at.plus(at.times(self.team.part, at.index(teams.lanes)), self.team.lane);
        let columns = writer.size(self.columns);
        let runs = at.quotient(columns, at.index(self.run.length));
        let in_loop =
            |writer: &mut Writer<'_, 'a>, turns, run: &Run, offsets: &[Value<'a>], carried: &[Value<'a>]| {
                writer.repeat(turns, carried, |writer, counter, carried| {
                    let at = writer.at;
                    let bind = |&offset| Taken {
                        columns: writer.bind_run(at.plus(counter, offset), run, self.columns),
                        is_real: None,
                    };
                    let taken: Vec<_> = offsets.iter().map(bind).collect();
                    take(writer, &taken, carried)
                })
            };
        let [zero, step] = [0, sharers].map(|number| at.index(number));
        if self.team.keeps_order {
            let length = at.parts(runs, sharers);
            let first = at.times(sharer, length);
            let turns = Turns { first, end: at.least(at.plus(first, length), runs), step: at.index(1) };
            return in_loop(writer, turns, &self.run, &[zero], initial);
        }

        // First come the sweeps in which every thread has all its runs, then single runs, then single columns.
        let sweep = sharers * teams.runs_at_once;
        let is_swept_whole = self.columns.factor() % (sweep * self.run.length) == 0;
        let mut swept = zero;
        let mut carried = initial.to_vec();
        if is_swept_whole || teams.runs_at_once > 1 {
            swept = at.times(at.quotient(runs, at.index(sweep)), at.index(sweep));
            let offsets: Vec<_> =
                (0..teams.runs_at_once).map(|run| at.plus(sharer, at.index(run * sharers))).collect();
            let turns = Turns { first: zero, end: swept, step: at.index(sweep) };
            carried = in_loop(writer, turns, &self.run, &offsets, &carried);
        }
        if !is_swept_whole {
            let turns = Turns { first: at.plus(swept, sharer), end: runs, step };
            carried = in_loop(writer, turns, &self.run, &[zero], &carried);
        }
        if !self.run.goes_into(self.columns) {
            let turns = Turns {
                first: at.plus(at.times(runs, at.index(self.run.length)), sharer),
                end: columns,
                step,
            };
            carried = in_loop(writer, turns, &Run::SINGLE, &[zero], &carried);
        }
        carried
    }
}
