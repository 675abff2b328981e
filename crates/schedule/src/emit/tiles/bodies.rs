//! Tiles of a contraction whose body is no plain product. Each result takes its terms in the source's order.

use super::{
    engine::unit_of,
    feed::Feed,
    layers::{Arrived, Pipeline, Span},
    multiply_adds::lines_in_runs,
    places::{Block, Stretch},
    shared::{Arena, Gaps, Lines, Spacing},
};
use crate::{
    emit::{elements::Given, writer::Writer},
    fusion::Member,
    graph::{Index, Size},
    numbers::Arithmetic,
    schedules::Tiles,
};
use warpbound_ir::Value;
use warpbound_ops::{OpKind, prelude::*};

/// A thread's results.
struct Cells<'c, 'a> {
    block: &'c Block<'a>,
    tiles: &'c Tiles,
    member: &'c Member,
    /// Its rows and its columns in the tile.
    lines: [Lines; 2],
    /// And in all results.
    rows: Vec<Stretch<'a>>,
    columns: Vec<Stretch<'a>>,
}

pub fn write<'a>(
    writer: &mut Writer<'_, 'a>,
    block: &Block<'a>,
    tiles: &Tiles,
    feeds: [Feed<'_, 'a>; 2],
    span: &Span<'a>,
) {
    let tiling = &tiles.tiling;
    let spacings = feeds.each_ref().map(|feed| match feed.is_along_depth() {
        true => Spacing::of_rows(feed.lines.length, tiling.depth, Gaps { period: 1, width: 1 }),
        false => Spacing::of_rows(tiling.depth, feed.lines.length, Gaps::NONE),
    });
    let pipeline = Pipeline::new(&mut Arena::new(&block.launch), feeds, spacings, tiling.stages);

    let [down, across] = unit_of(tiling, &block.thread);
    let lines = [lines_in_runs(tiling.left, &down, 1), lines_in_runs(tiling.right, &across, 1)];
    let rows = block.rows.stretches(writer, &block.row_tile, &lines[0].starts(1), 1);
    let columns = block.columns.stretches(writer, &block.column_tile, &lines[1].starts(1), 1);
    let cells = Cells { block, tiles, member: &writer.source.kernel.members[0], lines, rows, columns };

    let initial = cells.initial_values(writer);
    let totals = pipeline.run(writer, span, &initial, |writer, layer, carried| {
        cells.add_layer(writer, &pipeline, layer, carried)
    });
    cells.store(writer, &totals);
}

impl<'a> Cells<'_, 'a> {
    /// The subscripts of each in `rows` and `columns`.
    fn all(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.rows.len()).flat_map(|row| (0..self.columns.len()).map(move |column| (row, column)))
    }

    /// Puts the writer at a cell's row of the kernel. Gives whether there is such a row.
    fn go_to(&self, writer: &mut Writer<'_, 'a>, row: usize, column: usize) -> Option<Value<'a>> {
        let (row, column) = (&self.rows[row], &self.columns[column]);
        self.block.go_to(writer, &row.positions[0], &column.positions[0]);
        writer.both(row.is_real, column.is_real)
    }

    /// A result may be where its initial value is, so only its own thread reads that.
    fn initial_values(&self, writer: &mut Writer<'_, 'a>) -> Vec<Value<'a>> {
        let accumulators = &writer.body(self.member.node).accumulators;
        let reads = &writer.graph.nodes[self.member.node].reads;
        let is_in_memory =
            accumulators.iter().any(|each| writer.source.buffers[reads[each.initial].tensor].is_some());
        let zeros = |writer: &mut Writer<'_, 'a>| {
            accumulators.iter().map(|each| writer.at.zero(each.argument.ty())).collect()
        };
        let mut values = Vec::new();
        for (row, column) in self.all() {
            values.extend(match self.go_to(writer, row, column).filter(|_| is_in_memory) {
                Some(is_real) => writer.choose(is_real, |writer| writer.initial_values(self.member), zeros),
                None => writer.initial_values(self.member),
            });
        }
        values
    }

    fn add_layer(
        &self,
        writer: &mut Writer<'_, 'a>,
        pipeline: &Pipeline<'_, 'a>,
        layer: &Arrived<'a>,
        carried: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let at = writer.at;
        let terms = &pipeline.feeds[0].terms;
        let first = writer.index(&layer.number.times(&Size::constant(terms.length)));
        let in_layer = match terms.whole_runs(terms.length) {
            Some(_) => at.index(terms.length),
            None => at.least(
                at.binary(OpKind::ArithSubi, writer.size(&terms.count), first),
                at.index(terms.length),
            ),
        };
        let yields = &writer.body(self.member.node).yields;
        let contraction = &self.tiles.contraction;
        // The sum of a cell past the end is none that the source has.
        let are_partial = self.rows.iter().chain(&self.columns).any(|own| own.is_real.is_some());

        writer.repeat(writer.up_to(in_layer), carried, |writer, term, carried| {
            let in_sum = writer.bind(writer.at.plus(first, term), &terms.count);
            let term: Index = writer.bind(term, &Size::constant(terms.length));
            let [left, right] =
                [0, 1].map(|side| layer.tiles[side].load_lines(writer, &self.lines[side], &term, 1));
            let mut next = Vec::new();
            for ((row, column), accumulators) in self.all().zip(carried.chunks(yields.len())) {
                let reads =
                    [(contraction.left.read, left[row][0]), (contraction.right.read, right[column][0])];
                let iteration = self.block.iteration(&[
                    (&self.block.rows, &self.rows[row].positions[0]),
                    (&self.block.columns, &self.columns[column].positions[0]),
                    (terms, &in_sum),
                ]);
                let given = Given { accumulators, are_partial, reads: &reads };
                next.extend(writer.run(self.member.node, &iteration, given).all(yields));
            }
            next
        })
    }

    fn store(&self, writer: &mut Writer<'_, 'a>, totals: &[Value<'a>]) {
        let results = writer.graph.nodes[self.member.node].results.len();
        for ((row, column), totals) in self.all().zip(totals.chunks(results)) {
            let is_real = self.go_to(writer, row, column);
            writer.when(is_real, |writer| {
                writer.set_totals(self.member, totals);
                writer.store_row();
            });
        }
    }
}
