//! The end of a tile: the kernel's elementwise tail, and the stores.
//!
//! A thread that has wide runs of results stores them as they are. Otherwise the results first change hands
//! through shared memory, and a loop takes them in runs of 16 bytes. That also keeps a long tail's code short.

use super::{
    engine::{Grid, Table},
    places::{Block, Stretch},
    shared::{Arena, BANK_BYTES, Gaps, SharedTile, Spacing},
};
use crate::{
    emit::{vectors::resized, writer::Writer},
    graph::{Index, Size},
    numbers::bytes_of,
    schedules::{WIDEST_ACCESS, parts_of},
};
use warpbound_ir::{Type, Value};
use warpbound_ops::{Predicate, gpu, memref, prelude::*};

/// With narrower stores, a row's lanes fill no sector.
const LEAST_STORED_BYTES: i64 = 8;
/// The code of the tail is repeated for each of a thread's results, up to about so many instructions.
const MOST_UNROLLED_COST: usize = 800;
/// So few results of a thread are not worth a barrier.
const FEW_RESULTS: usize = 4;
/// The results may take this much shared memory, even if the operands took less.
const SLAB_BYTES: i64 = 20 << 10;

/// What becomes of a block's sums.
#[derive(Clone, Copy)]
pub enum Sink<'a> {
    /// They are the node's results, but for its initial values.
    Tail,
    /// They are stored in this buffer, by part and then by the kernel's row.
    Partials(Value<'a>),
}

/// Neighbouring results of one row.
struct Run<'a> {
    row: Stretch<'a>,
    columns: Stretch<'a>,
    sums: Vec<Value<'a>>,
}

pub struct Results<'r, 'a> {
    pub block: &'r Block<'a>,
    pub sink: Sink<'a>,
}

impl<'a> Results<'_, 'a> {
    /// All threads must have left the arena.
    pub fn store(
        &self,
        writer: &mut Writer<'_, 'a>,
        arena: &mut Arena<'a>,
        grid: &Grid<'a>,
        table: &Table<'a>,
    ) {
        let element = table[0][0].ty();
        let stored_bytes = self.stored_bytes(writer, element);
        let widest = self.block.columns.length.min(1 << (WIDEST_ACCESS / stored_bytes).max(1).ilog2());
        let own_run = self.whole_run(writer, grid.columns.run().min(widest));

        let count = table.len() * table[0].len();
        let is_wide =
            own_run * stored_bytes >= LEAST_STORED_BYTES && own_run == grid.columns.run().min(widest);
        if count <= FEW_RESULTS || (is_wide && count * self.cost(writer) <= MOST_UNROLLED_COST) {
            return self.store_own(writer, grid, table, own_run);
        }
        let slab = Slab::new(arena, self.block, grid, element, widest);
        let rounds = self.block.rows.length / slab.rows;
        let round = |writer: &mut Writer<'_, 'a>, round: Index| {
            slab.fill(writer, grid, table, &round);
            gpu::Barrier::new(writer.at).build();
            self.store_slab(writer, &slab, &round, widest);
        };
        if rounds == 1 {
            return round(writer, Index::default());
        }
        writer.repeat(writer.up_to(writer.at.index(rounds)), &[], |writer, number, _| {
            let number = writer.bind(number, &Size::constant(rounds));
            round(writer, number);
            gpu::Barrier::new(writer.at).build();
            Vec::new()
        });
    }

    /// Of the widest element that is stored.
    fn stored_bytes(&self, writer: &Writer<'_, 'a>, sum: Type<'a>) -> i64 {
        let outputs =
            writer.source.kernel.outputs.iter().map(|&output| writer.graph.tensors[output].element_bytes);
        match self.sink {
            Sink::Tail => outputs.fold(1, u64::max) as i64,
            Sink::Partials(_) => bytes_of(sum) as i64,
        }
    }

    /// Of the code for one result.
    fn cost(&self, writer: &Writer<'_, 'a>) -> usize {
        let tail = writer.source.kernel.members[1..]
            .iter()
            .map(|member| member.cone.steps + member.cone.cost as usize);
        if let Sink::Tail = self.sink { tail.sum() } else { 0 }
    }

    /// The turns of the fastest loop along the columns.
    fn fastest_count(&self, writer: &Writer<'_, 'a>) -> Size {
        let shape = &writer.graph.nodes[self.block.node].shape;
        self.block.columns.loops.last().map_or(Size::ONE, |&id| shape[id].clone())
    }

    /// The longest run, up to a limit, that is sure to lie within one turn of all slower loops.
    fn whole_run(&self, writer: &Writer<'_, 'a>, limit: i64) -> i64 {
        1 << self.fastest_count(writer).factor().trailing_zeros().min(limit.ilog2())
    }

    fn store_own(&self, writer: &mut Writer<'_, 'a>, grid: &Grid<'a>, table: &Table<'a>, run: i64) {
        let block = self.block;
        let rows = block.rows.stretches(writer, &block.row_tile, &grid.rows.starts(1), 1);
        let columns = block.columns.stretches(writer, &block.column_tile, &grid.columns.starts(run), run);
        let mut runs = Vec::new();
        for (row, sums) in rows.iter().zip(table) {
            let in_row = columns.iter().zip(sums.chunks(run as usize));
            runs.extend(in_row.map(|(columns, sums)| Run {
                row: row.clone(),
                columns: columns.clone(),
                sums: sums.to_vec(),
            }));
        }
        // Runs under one condition share their loads.
        let condition = |run: &Run<'a>| (run.row.is_real, run.columns.is_real);
        for alike in runs.chunk_by(|one, next| condition(one) == condition(next)) {
            self.store_runs(writer, alike);
        }
    }

    fn store_slab(&self, writer: &mut Writer<'_, 'a>, slab: &Slab<'a>, round: &Index, widest: i64) {
        let sure_run = self.whole_run(writer, widest);
        let count = self.fastest_count(writer);
        if sure_run == widest || count.known().is_some() {
            return self.store_slab_in_runs(writer, slab, round, sure_run);
        }
        let left_over = writer.index(&Index::from(&count).remainder(&Size::constant(widest)));
        writer.either(
            writer.at.compare(Predicate::Eq, left_over, writer.at.index(0)),
            |writer| self.store_slab_in_runs(writer, slab, round, widest),
            |writer| self.store_slab_in_runs(writer, slab, round, sure_run),
        );
    }

    /// Neighbouring threads take neighbouring runs.
    fn store_slab_in_runs(&self, writer: &mut Writer<'_, 'a>, slab: &Slab<'a>, round: &Index, run: i64) {
        let block = self.block;
        let in_row = block.columns.length / run;
        let runs = slab.rows * in_row;
        let has_runs = block.is_among_first(writer, runs);
        let turns = parts_of(runs, block.threads);
        let take_turn = |writer: &mut Writer<'_, 'a>, turn: Value<'a>, _: &[Value<'a>]| {
            let number = writer
                .bind(turn, &Size::constant(turns))
                .times(&Size::constant(block.threads))
                .plus(&block.thread);
            let row = number.quotient(&Size::constant(in_row));
            let column = number.remainder(&Size::constant(in_row)).times(&Size::constant(run));
            let row_in_tile = round.times(&Size::constant(slab.rows)).plus(&row);
            let run = Run {
                sums: slab.tile.load(writer, &row, &column, run),
                row: block.rows.stretch(writer, &block.row_tile, &row_in_tile, 1),
                columns: block.columns.stretch(writer, &block.column_tile, &column, run),
            };
            self.store_runs(writer, &[run]);
            Vec::new()
        };
        writer
            .when(has_runs, |writer| _ = writer.repeat(writer.up_to(writer.at.index(turns)), &[], take_turn));
    }

    /// Of runs that are all real or all not. All loads come before all stores, so that both can be wide.
    fn store_runs(&self, writer: &mut Writer<'_, 'a>, runs: &[Run<'a>]) {
        let is_real = writer.both(runs[0].row.is_real, runs[0].columns.is_real);
        writer.when(is_real, |writer| {
            let mut rows = Vec::new();
            for run in runs {
                for (column, &sum) in run.columns.positions.iter().zip(&run.sums) {
                    self.block.go_to(writer, &run.row.positions[0], column);
                    let row = writer.row.clone();
                    match self.sink {
                        Sink::Tail => set_sum(writer, sum),
                        Sink::Partials(buffer) => {
                            let subscripts = [writer.index(&self.block.part), writer.index(&row)];
                            memref::Store::new(writer.at, sum, buffer, &subscripts).build();
                        }
                    }
                    rows.push(row);
                }
            }
            if let Sink::Tail = self.sink {
                writer.store_rows(&rows);
            }
        });
    }
}

/// Makes the node's result at the writer's row from the sum of its products.
pub fn set_sum<'a>(writer: &mut Writer<'_, 'a>, sum: Value<'a>) {
    let member = &writer.source.kernel.members[0];
    let node = &writer.graph.nodes[member.node];
    let sum = [resized(writer.at, sum, writer.source.program.arrays[node.results[0]].element)];
    match node.product.is_some_and(|product| product.starts_at_zero) {
        true => writer.set_totals(member, &sum),
        false => writer.finish(member, &sum),
    }
}

/// Some rows of a block's results in shared memory. If it cannot hold all, they go through it in *rounds*.
struct Slab<'a> {
    tile: SharedTile<'a>,
    rows: i64,
    holds_all: bool,
}

impl<'a> Slab<'a> {
    fn new(
        arena: &mut Arena<'a>,
        block: &Block<'a>,
        grid: &Grid<'a>,
        element: Type<'a>,
        read_run: i64,
    ) -> Self {
        let bytes = bytes_of(element) as i64;
        let (all_banks, access) = (BANK_BYTES / bytes, WIDEST_ACCESS / bytes);
        let length = block.columns.length;
        // Threads that read two accesses each would use only every other 16 bytes of the banks at a time.
        let within_row =
            if read_run > access { Gaps { period: all_banks, width: access } } else { Gaps::NONE };
        let filled = length + length / within_row.period * within_row.width;
        // Each row starts in the banks after those that neighbouring lanes write in the row before.
        let neighbours = (0..).take_while(|bit| grid.peers.contains(&(1 << bit))).count();
        let written = if neighbours == 0 { access } else { (grid.columns.run() << neighbours).max(access) };
        let stride =
            if written < length { filled + (written - filled).rem_euclid(all_banks) } else { filled };

        let room = arena.bytes().max(SLAB_BYTES);
        let rows = block.rows.length.min(1 << (room / (stride * bytes)).max(1).ilog2());
        arena.clear();
        let spacing = Spacing { rows, stride, between_rows: Gaps::NONE, within_row };
        Self { tile: arena.tile(element, spacing, true, 1), rows, holds_all: rows == block.rows.length }
    }

    /// Stores those of a thread's results that are in a round.
    fn fill(&self, writer: &mut Writer<'_, 'a>, grid: &Grid<'a>, table: &Table<'a>, round: &Index) {
        let rows = Size::constant(self.rows);
        for (row, sums) in grid.rows.starts(1).iter().zip(table) {
            let is_in_round = (!self.holds_all).then(|| {
                let (own, current) = (writer.index(&row.quotient(&rows)), writer.index(round));
                writer.at.compare(Predicate::Eq, own, current)
            });
            writer.when(is_in_round, |writer| {
                self.tile.store_row(writer, &row.remainder(&rows), &grid.columns, sums)
            });
        }
    }
}
