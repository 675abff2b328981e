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
use warpbound_ir::{Builder, Value};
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

/// A loop over some of a thread's runs.
struct Loop<'a> {
    /// Its counter numbers runs.
    turns: Turns<'a>,
    run: Run,
    /// From the counter to each run of a turn.
    offsets: Vec<Value<'a>>,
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
        let sharer = self.sharer(at);
        let columns = writer.size(self.columns);
        let runs = at.quotient(columns, at.index(self.run.length));
        let loops = if self.team.keeps_order {
            vec![self.own_stretch(at, sharer, runs)]
        } else {
            self.interleaved(at, sharer, runs, columns)
        };
        let mut carried = initial.to_vec();
        for Loop { turns, run, offsets } in loops {
            carried = writer.repeat(turns, &carried, |writer, counter, carried| {
                let mut taken = Vec::new();
                for &offset in &offsets {
                    let number = writer.at.plus(counter, offset);
                    taken.push(Taken { columns: writer.bind_run(number, &run, self.columns), is_real: None });
                }
                take(writer, &taken, carried)
            });
        }
        carried
    }

    /// How many threads share a row, in all its blocks.
    fn sharers(&self) -> i64 {
        self.team.teams.parts * self.team.teams.lanes
    }

    /// This thread's number among those.
    fn sharer(&self, at: Builder<'a>) -> Value<'a> {
        at.plus(at.times(self.team.part, at.index(self.team.teams.lanes)), self.team.lane)
    }

    /// Where the order must be kept, each thread has runs that follow each other.
    fn own_stretch(&self, at: Builder<'a>, sharer: Value<'a>, runs: Value<'a>) -> Loop<'a> {
        let length = at.parts(runs, self.sharers());
        let first = at.times(sharer, length);
        let turns = Turns { first, end: at.least(at.plus(first, length), runs), step: at.index(1) };
        Loop { turns, run: self.run.clone(), offsets: vec![at.index(0)] }
    }

    /// Otherwise neighbouring threads have neighbouring runs. First come the sweeps in which every thread has all
    /// the runs of a turn, then single runs, then the columns after the last run.
    fn interleaved(
        &self,
        at: Builder<'a>,
        sharer: Value<'a>,
        runs: Value<'a>,
        columns: Value<'a>,
    ) -> Vec<Loop<'a>> {
        let sharers = self.sharers();
        let runs_at_once = self.team.teams.runs_at_once;
        let [zero, step] = [0, sharers].map(|number| at.index(number));
        let sweep = sharers * runs_at_once;
        let is_swept_whole = self.columns.factor() % (sweep * self.run.length) == 0;

        let mut loops = Vec::new();
        let mut swept = zero;
        if is_swept_whole || runs_at_once > 1 {
            swept = at.times(at.quotient(runs, at.index(sweep)), at.index(sweep));
            let offsets = (0..runs_at_once).map(|run| at.plus(sharer, at.index(run * sharers))).collect();
            let turns = Turns { first: zero, end: swept, step: at.index(sweep) };
            loops.push(Loop { turns, run: self.run.clone(), offsets });
        }
        if !is_swept_whole {
            let turns = Turns { first: at.plus(swept, sharer), end: runs, step };
            loops.push(Loop { turns, run: self.run.clone(), offsets: vec![zero] });
        }
        if !self.run.goes_into(self.columns) {
            let in_runs = at.times(runs, at.index(self.run.length));
            let turns = Turns { first: at.plus(in_runs, sharer), end: columns, step };
            loops.push(Loop { turns, run: Run::SINGLE, offsets: vec![zero] });
        }
        loops
    }
}
