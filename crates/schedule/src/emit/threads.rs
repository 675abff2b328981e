//! Kernels in which a thread has its rows to itself.

use super::{
    launch::Launch,
    writer::{Source, Turns, Writer},
};
use crate::{
    numbers::Arithmetic,
    schedules::{Shortcut, Sweeps, Threads},
};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{Predicate, prelude::*};

pub fn write<'a>(source: Source<'_, 'a>, host: Builder<'a>, schedule: &Threads) -> Op<'a> {
    let Threads { threads, run, runs } = schedule;
    let rows = &source.kernel.rows;
    let mut count = source.sizes.write(host, rows);
    if source.fast.is_some() {
        // It changes nothing, but gives all that follows from the count its range.
        count = host.least_unsigned(count, host.index(Shortcut::MOST_ELEMENTS));
    }
    if *runs == 1 && run.goes_into(rows) {
        let launch = Launch::over(host, host.quotient(count, host.index(run.length)), *threads);
        let at = launch.inside;
        let mut writer = Writer::new(source, at);
        let own =
            writer.bind_run(at.plus(at.times(launch.block, at.index(*threads)), launch.thread), run, rows);
        writer.do_rows(&own);
        return launch.op;
    }

    let in_block = threads * schedule.each();
    let full_blocks = host.quotient(count, host.index(in_block));
    let left_over = match rows.factor() % in_block {
        0 => host.index(0),
        _ => host.remainder(count, host.index(in_block)),
    };
    let launch =
        Launch::of_whole_blocks(host, host.plus(full_blocks, host.parts(left_over, *threads)), *threads);
    let at = launch.inside;
    let do_runs = |writer: &mut Writer<'_, 'a>| {
        let at = writer.at;
        let first = at.plus(at.times(launch.block, at.index(threads * runs)), launch.thread);
        let of_run = |number: i64| writer.bind_run(at.plus(first, at.index(number * threads)), run, rows);
        let own: Vec<_> = (0..*runs).flat_map(of_run).collect();
        writer.do_rows(&own);
        Vec::new()
    };
    let do_left_over = |writer: &mut Writer<'_, 'a>| {
        let at = writer.at;
        let position = at.plus(at.times(launch.block, at.index(*threads)), launch.thread);
        let position = at.plus(position, at.times(full_blocks, at.index(in_block - threads)));
        writer.when(Some(at.compare(Predicate::Ult, position, count)), |writer| {
            let row = writer.bind_position(position, rows);
            writer.do_rows(&[row]);
        });
        Vec::new()
    };
    let mut writer = Writer::new(source, at);
    match (full_blocks.constant(), left_over.constant()) {
        (_, Some(0)) => do_runs(&mut writer),
        (Some(0), _) => do_left_over(&mut writer),
        _ => writer.choose(at.compare(Predicate::Ult, launch.block, full_blocks), do_runs, do_left_over),
    };
    launch.op
}

/// The general version of an elementwise kernel whose last size is known only at run time.
pub fn write_sweeps<'a>(source: Source<'_, 'a>, host: Builder<'a>, sweeps: &Sweeps) -> Op<'a> {
    let Sweeps { lines, length } = sweeps;
    let sharers = host.parts(source.sizes.write(host, length), Sweeps::EACH);
    let launch = Launch::over(host, host.times(source.sizes.write(host, lines), sharers), Sweeps::THREADS);
    let at = launch.inside;
    let mut writer = Writer::new(source, at);
    let thread = at.plus(at.times(launch.block, at.index(Sweeps::THREADS)), launch.thread);
    let line = writer.bind(at.quotient(thread, sharers), lines);
    let turns = Turns { first: at.remainder(thread, sharers), end: writer.size(length), step: sharers };
    writer.repeat(turns, &[], |writer, place, _| {
        let row = line.times(length).plus(&writer.bind(place, length));
        writer.do_rows(&[row]);
        Vec::new()
    });
    launch.op
}
