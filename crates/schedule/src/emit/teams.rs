//! Kernels in which a team of threads shares each row.

use super::{
    launch::allocate,
    partials::Partial,
    team::{Team, load_each, select, store_each},
    threads::{Pass, cut_like},
    writer::{Clamped, Source, Writer},
};
use crate::schedules::Teams;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{memref, prelude::*};

/// The kernel, if one block has all columns of a row.
pub fn write_whole<'a>(source: Source<'_, 'a>, at: Builder<'a>, teams: &Teams) -> Op<'a> {
    let (team, mut writer) = Team::launch(source, at, teams);
    let kept = team.kept_columns(&mut writer, &source.kernel.columns);
    let passes = writer.passes();
    for (number, pass) in passes.iter().enumerate() {
        let partials = go_along_share(&mut writer, &team, pass, kept.as_deref());
        let partials = team.join(&mut writer, &pass.reductions, partials);
        if number + 1 < passes.len() {
            pass.reductions
                .iter()
                .zip(&partials)
                .for_each(|(member, partial)| writer.finish(member, partial));
        } else {
            end_row(&mut writer, &team, pass, &partials);
        }
    }
    team.launch.op
}

/// The two launches of a kernel whose rows are split among blocks.
pub struct Split<'a> {
    /// Stores a partial result for each block of each row.
    pub first: Op<'a>,
    /// Joins those, and does all that is left.
    pub second: Op<'a>,
    /// They hold those results, and are freed already.
    pub buffers: Vec<Value<'a>>,
}

pub fn write_split<'a>(source: Source<'_, 'a>, host: Builder<'a>, teams: &Teams) -> Split<'a> {
    let (team, mut writer) = Team::launch(source, host, teams);
    let first = team.launch.op;
    let pass = writer.passes().remove(0);
    let partials = go_along_share(&mut writer, &team, &pass, None);
    let values = team.join(&mut writer, &pass.reductions, partials).concat();

    let rows = &source.kernel.rows;
    let shape = [rows.known().expect("only a known number of rows is split"), teams.parts];
    let buffer = |value: &Value<'a>| allocate(Builder::before(first), value.ty(), &shape, &[]);
    let buffers: Vec<_> = values.iter().map(buffer).collect();
    let place = [writer.index(&team.row.index), team.part];
    writer.when(team.is_leader(&writer), |writer| store_each(writer.at, &values, &buffers, &place));

    let second_teams = teams.for_parts(rows, source.warp_size);
    let (team, mut writer) = Team::launch(source, host, &second_teams);
    let empty: Vec<_> = pass.reductions.iter().map(|member| writer.empty_partial(member)).collect();
    let row = writer.index(&team.row.index);
    let share = team.share(writer.at, writer.at.index(teams.parts));
    let own = writer.repeat(share, &empty.concat(), |writer, part, carried| {
        let next = load_each(writer.at, &buffers, &[row, part]);
        writer.all_joined(&pass.reductions, &cut_like(carried, &empty), &cut_like(&next, &empty))
    });
    let partials = team.join(&mut writer, &pass.reductions, cut_like(&own, &empty));
    end_row(&mut writer, &team, &pass, &partials);

    for &buffer in &buffers {
        memref::Dealloc::new(host, buffer).build();
    }
    Split { first, second: team.launch.op, buffers }
}

/// Gives the thread's own partial result of each reduction.
fn go_along_share<'a>(
    writer: &mut Writer<'_, 'a>,
    team: &Team<'_, 'a>,
    pass: &Pass<'_>,
    kept: Option<&[Clamped<'a>]>,
) -> Vec<Partial<'a>> {
    pass.ready.iter().for_each(|member| writer.compute(member));
    let empty: Vec<_> = pass.reductions.iter().map(|member| writer.empty_partial(member)).collect();
    let take_column = |writer: &mut Writer<'_, 'a>, column: &Clamped<'a>, carried: &[Value<'a>]| {
        writer.column = column.index.clone();
        let is_real = writer.both(team.row.is_real, column.is_real);
        pass.elements.iter().for_each(|member| writer.store(member, is_real));
        let mut next = Vec::new();
        for (member, partial) in pass.reductions.iter().zip(cut_like(carried, &empty)) {
            next.extend(writer.extended(member, &partial));
        }
        match column.is_real {
            Some(is_real) => select(writer.at, is_real, &next, carried),
            None => next,
        }
    };

    let values = match kept {
        Some(columns) => {
            columns.iter().fold(empty.concat(), |carried, column| take_column(writer, column, &carried))
        }
        None => {
            let columns = &writer.source.kernel.columns;
            let count = writer.size(columns);
            writer.repeat(team.share(writer.at, count), &empty.concat(), |writer, column, carried| {
                let column = Clamped { index: writer.bind(column, columns), is_real: None };
                take_column(writer, &column, carried)
            })
        }
    };
    cut_like(&values, &empty)
}

/// Only the thread that stores a row's results reads their initial values, which may be in the same place.
fn end_row<'a>(writer: &mut Writer<'_, 'a>, team: &Team<'_, 'a>, last: &Pass<'_>, partials: &[Partial<'a>]) {
    writer.when(team.is_leader(writer), |writer| {
        last.reductions.iter().zip(partials).for_each(|(member, partial)| writer.finish(member, partial));
        writer.store_row();
    });
}
