//! Kernels in which a team of threads shares each row.

use super::{
    launch::allocate,
    partials::Partial,
    rows::{Pass, Spot, cut_like},
    shares::{Share, Taken},
    team::{Team, load_each, select, store_each},
    writer::{Source, Writer},
};
use crate::{graph::Size, schedules::Teams};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::memref;

/// The kernel, if one block has all columns of a row.
pub fn write_whole<'a>(source: Source<'_, 'a>, at: Builder<'a>, teams: &Teams) -> Op<'a> {
    let (team, mut writer) = Team::launch(source, at, teams);
    let share = Share::of(&mut writer, &team, &source.kernel.columns);
    let passes = writer.passes();
    for (number, pass) in passes.iter().enumerate() {
        let partials = go_along_share(&mut writer, &team, &share, pass);
        if number + 1 < passes.len() {
            let partials = team.join(&mut writer, &pass.reductions, partials);
            finish_rows(&mut writer, &team, pass, &partials);
        } else {
            end_rows(&mut writer, &team, pass, partials);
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
    let share = Share::of(&mut writer, &team, &source.kernel.columns);
    let partials = go_along_share(&mut writer, &team, &share, &pass);

    let rows = &source.kernel.rows;
    let shape = [rows.known().expect("only a known number of rows is split"), teams.parts];
    let buffer = |value: &Value<'a>| allocate(Builder::before(first), value.ty(), &shape, &[]);
    let buffers: Vec<_> = partials[..pass.reductions.len()].iter().flatten().map(buffer).collect();
    team.join_for_leader(&mut writer, &pass.reductions, partials, |writer, partials| {
        for (row, values) in team.rows.iter().zip(partials.concat().chunks(buffers.len())) {
            let place = [writer.index(row), team.part];
            store_each(writer.at, values, &buffers, &place);
        }
    });

    let second = write_second(source, host, teams, &buffers);
    for &buffer in &buffers {
        memref::Dealloc::new(host, buffer).build();
    }
    Split { first, second, buffers }
}

/// Its columns are the partial results of the first launch.
fn write_second<'a>(
    source: Source<'_, 'a>,
    host: Builder<'a>,
    first: &Teams,
    buffers: &[Value<'a>],
) -> Op<'a> {
    let teams = first.for_parts(&source.kernel.rows, source.warp_size);
    let (team, mut writer) = Team::launch(source, host, &teams);
    let pass = writer.passes().remove(0);
    let empty: Vec<_> = pass.reductions.iter().map(|member| writer.empty_partial(member)).collect();
    let row = writer.index(&team.rows[0]);
    let parts = Size::constant(first.parts);
    let share = Share::of(&mut writer, &team, &parts);
    let own = share.go_along(&mut writer, &empty.concat(), |writer, runs, carried| {
        let mut carried = carried.to_vec();
        for part in runs.iter().flat_map(|run| &run.columns) {
            let place = [row, writer.index(part)];
            let next = load_each(writer.at, buffers, &place);
            carried =
                writer.all_joined(&pass.reductions, &cut_like(&carried, &empty), &cut_like(&next, &empty));
        }
        carried
    });
    end_rows(&mut writer, &team, &pass, cut_like(&own, &empty));
    team.launch.op
}

/// Gives the thread's own partial result of each reduction, for one row after the other.
fn go_along_share<'a>(
    writer: &mut Writer<'_, 'a>,
    team: &Team<'_, 'a>,
    share: &Share<'_, 'a>,
    pass: &Pass<'_>,
) -> Vec<Partial<'a>> {
    writer.compute_all(&pass.ready, &Spot::of_rows(&team.rows));
    let members = pass.reductions.repeat(team.rows.len());
    let empty: Vec<_> = members.iter().map(|member| writer.empty_partial(member)).collect();
    let values = share.go_along(writer, &empty.concat(), |writer, runs, carried| {
        let spots_of = |run: &Taken<'a>| Spot::all(&team.rows, &run.columns);
        let spots: Vec<_> = runs.iter().flat_map(spots_of).collect();
        writer.compute_all(&pass.elements, &spots);
        pass.reductions.iter().for_each(|member| writer.read_ahead(member, &spots));
        let mut carried = carried.to_vec();
        for run in runs {
            let next = extended(writer, pass, &spots_of(run), cut_like(&carried, &empty)).concat();
            carried = match run.is_real {
                Some(is_real) => select(writer.at, is_real, &next, &carried),
                None => next,
            };
        }
        store_elements(writer, team, pass, runs);
        carried
    });
    cut_like(&values, &empty)
}

/// The partial results of each row, with some more of its columns.
fn extended<'a>(
    writer: &mut Writer<'_, 'a>,
    pass: &Pass<'_>,
    spots: &[Spot],
    mut partials: Vec<Partial<'a>>,
) -> Vec<Partial<'a>> {
    let mut places = (0..partials.len()).cycle();
    for spot in spots {
        writer.go_to(spot);
        for (member, place) in pass.reductions.iter().zip(&mut places) {
            partials[place] = writer.extended(member, &partials[place]);
        }
    }
    partials
}

/// Runs that are sure to exist are stored together.
fn store_elements<'a>(writer: &mut Writer<'_, 'a>, team: &Team<'_, 'a>, pass: &Pass<'_>, runs: &[Taken<'a>]) {
    let results = pass.elements.iter().flat_map(|member| &writer.graph.nodes[member.node].results);
    if !results.into_iter().any(|result| writer.source.kernel.outputs.contains(result)) {
        return;
    }
    for alike in runs.chunk_by(|first, second| first.is_real == second.is_real) {
        let spots: Vec<_> = alike.iter().flat_map(|run| Spot::all(&team.rows, &run.columns)).collect();
        writer.when(writer.both(team.is_real, alike[0].is_real), |writer| {
            writer.store_all(&pass.elements, &spots)
        });
    }
}

fn finish_rows<'a>(
    writer: &mut Writer<'_, 'a>,
    team: &Team<'_, 'a>,
    pass: &Pass<'_>,
    partials: &[Partial<'a>],
) {
    let mut partials = partials.iter();
    for row in &team.rows {
        writer.row = row.clone();
        pass.reductions
            .iter()
            .zip(&mut partials)
            .for_each(|(member, partial)| writer.finish(member, partial));
    }
}

/// Only the thread that stores a row's results reads their initial values, which may be in the same place.
fn end_rows<'a>(writer: &mut Writer<'_, 'a>, team: &Team<'_, 'a>, last: &Pass<'_>, own: Vec<Partial<'a>>) {
    team.join_for_leader(writer, &last.reductions, own, |writer, partials| {
        finish_rows(writer, team, last, partials);
        writer.store_rows(&team.rows);
    });
}
