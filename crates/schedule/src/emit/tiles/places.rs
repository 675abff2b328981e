//! Where a block's tile lies in the loops of its node.

use crate::{
    emit::{
        launch::Launch,
        writer::{Source, Writer},
    },
    graph::{Index, NodeId, Size},
    numbers::Arithmetic,
    schedules::{ENOUGH_BLOCKS, Side, Tiling, count_of, parts_of, set_loops},
};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, prelude::*};

/// Blocks that run at the same time take this many rows of tiles together, so that the cache serves both operands.
const BAND_TILES: i64 = 8;

/// Some of a node's loops, counted as one and cut into tiles.
#[derive(Clone)]
pub struct Edge {
    pub loops: Vec<usize>,
    /// Their turns.
    pub count: Size,
    /// Of a tile.
    pub length: i64,
}

/// A run of neighbouring positions along an edge. One past the end repeats the last run, so it is safe to read.
#[derive(Clone)]
pub struct Stretch<'a> {
    pub positions: Vec<Index>,
    /// Whether it lies before the end; `None` if all do.
    pub is_real: Option<Value<'a>>,
}

/// A launch with a block for each tile of a node's results, as one thread sees it.
pub struct Block<'a> {
    pub launch: Launch<'a>,
    pub node: NodeId,
    pub thread: Index,
    pub threads: i64,
    pub rows: Edge,
    pub columns: Edge,
    /// The number of its tile along `rows`.
    pub row_tile: Index,
    pub column_tile: Index,
    /// Its number among the blocks that share its tile.
    pub part: Index,
    /// The counts of the node's loops.
    counts: Vec<Size>,
    /// Its counters: those of the block's batch, and zero for the others.
    origin: Vec<Index>,
}

/// What the blocks of a launch share out.
pub struct Work<'w> {
    pub batch: &'w [usize],
    pub left: &'w Side,
    pub right: &'w Side,
    pub tiling: &'w Tiling,
    /// The blocks for each tile.
    pub parts: i64,
}

impl Edge {
    pub fn new(source: Source<'_, '_>, loops: &[usize], length: i64) -> Self {
        let node = &source.program.graph.nodes[source.kernel.members[0].node];
        Self { loops: loops.to_vec(), count: count_of(node, loops), length }
    }

    /// How many tiles there are, or a bound on that.
    pub fn most_tiles(&self) -> Size {
        match self.count.known() {
            Some(count) => Size::constant(parts_of(count, self.length)),
            None => self.whole_runs(self.length).unwrap_or(self.count.clone()),
        }
    }

    pub fn tiles<'a>(&self, source: Source<'_, 'a>, at: Builder<'a>) -> Value<'a> {
        at.parts(source.sizes.write(at, &self.count), self.length)
    }

    /// The most of its positions that one tile has.
    pub fn most_in_tile(&self) -> i64 {
        self.count.known().map_or(self.length, |count| count.min(self.length))
    }

    /// How many runs of a length it has, if nothing is left over.
    pub fn whole_runs(&self, run: i64) -> Option<Size> {
        self.count.divided_by(&Size::constant(run))
    }

    /// The runs that start at these places of a tile. The length of a run must go into the count.
    pub fn stretches<'a>(
        &self,
        writer: &mut Writer<'_, 'a>,
        tile: &Index,
        starts: &[Index],
        run: i64,
    ) -> Vec<Stretch<'a>> {
        let mut stretches: Vec<Stretch<'a>> = Vec::new();
        for start in starts {
            let earlier = starts.iter().zip(&stretches).find(|(other, _)| *other == start);
            stretches.push(match earlier {
                Some((_, same)) => same.clone(),
                None => self.stretch(writer, tile, start, run),
            });
        }
        stretches
    }

    pub fn stretch<'a>(
        &self,
        writer: &mut Writer<'_, 'a>,
        tile: &Index,
        start: &Index,
        run: i64,
    ) -> Stretch<'a> {
        let at = writer.at;
        let from = |first: Index| (0..run).map(|offset| first.plus(&Index::constant(offset))).collect();
        let first = tile.times(&Size::constant(self.length)).plus(start);
        if self.whole_runs(self.length).is_some() {
            return Stretch { positions: from(first), is_real: None };
        }
        if let Some(runs) = self.whole_runs(run) {
            let number = writer.index(&first.quotient(&Size::constant(run)));
            let clamped = writer.clamp(number, &runs, self.length / run);
            return Stretch {
                positions: from(clamped.index.times(&Size::constant(run))),
                is_real: clamped.is_real,
            };
        }
        // Only a test at run time knows that the runs are whole. As a product, the start is still seen to be aligned.
        let number = writer.index(&first.quotient(&Size::constant(run)));
        let runs = at.quotient(writer.size(&self.count), at.index(run));
        let clamped = at.times(at.least(number, at.with_constant(OpKind::ArithSubi, runs, 1)), at.index(run));
        let positions = (0..run).map(|offset| writer.bind(at.plus(clamped, at.index(offset)), &self.count));
        Stretch { positions: positions.collect(), is_real: Some(at.compare(Predicate::Slt, number, runs)) }
    }
}

impl<'a> Block<'a> {
    /// Writes the loops of the launch, and gives a writer inside them.
    pub fn launch<'s>(source: Source<'s, 'a>, host: Builder<'a>, work: Work<'_>) -> (Self, Writer<'s, 'a>) {
        let node = source.kernel.members[0].node;
        let counts = source.program.graph.nodes[node].loops();
        let batch = Edge::new(source, work.batch, 1);
        let rows = Edge::new(source, &work.left.loops, work.tiling.left.length());
        let columns = Edge::new(source, &work.right.loops, work.tiling.right.length());
        let is_wide = columns.most_tiles().known() > Some(ENOUGH_BLOCKS / BAND_TILES);
        let has_bands = is_wide && rows.most_tiles().known().is_some_and(|tiles| tiles % BAND_TILES == 0);
        let band = if has_bands { BAND_TILES } else { 1 };

        // The digits of a block's number, from the fastest.
        let sizes = [
            host.index(band),
            columns.tiles(source, host),
            host.quotient(rows.tiles(source, host), host.index(band)),
            host.index(work.parts),
        ];
        let blocks = sizes.iter().fold(batch.tiles(source, host), |blocks, &size| host.times(blocks, size));
        let threads = work.tiling.threads();
        let launch = Launch::of_whole_blocks(host, blocks, threads);
        let at = launch.inside;
        let mut rest = launch.block;
        let [in_band, column_tile, band_number, part] = sizes.map(|size| {
            let digit = at.remainder(rest, size);
            rest = at.quotient(rest, size);
            digit
        });

        let mut writer = Writer::new(source, at);
        let mut origin = vec![Index::default(); counts.len()];
        set_loops(&mut origin, &counts, work.batch, &writer.bind(rest, &batch.count));
        let block = Self {
            thread: writer.bind(launch.thread, &Size::constant(threads)),
            row_tile: writer
                .bind(at.plus(at.times(band_number, at.index(band)), in_band), &rows.most_tiles()),
            column_tile: writer.bind(column_tile, &columns.most_tiles()),
            part: writer.bind(part, &Size::constant(work.parts)),
            launch,
            node,
            threads,
            rows,
            columns,
            counts,
            origin,
        };
        (block, writer)
    }

    /// Whether the thread is among the block's first so many; `None` if all are.
    pub fn is_among_first(&self, writer: &Writer<'_, 'a>, count: i64) -> Option<Value<'a>> {
        (count < self.threads)
            .then(|| writer.at.compare(Predicate::Ult, self.launch.thread, writer.at.index(count)))
    }

    /// The node's counters at some positions in the block's batch. Those of other loops are zero.
    pub fn iteration(&self, positions: &[(&Edge, &Index)]) -> Vec<Index> {
        let mut iteration = self.origin.clone();
        for (edge, position) in positions {
            set_loops(&mut iteration, &self.counts, &edge.loops, position);
        }
        iteration
    }

    /// Puts the writer at the kernel's row that is one of the node's results.
    pub fn go_to(&self, writer: &mut Writer<'_, 'a>, row: &Index, column: &Index) {
        let shape = &writer.graph.nodes[self.node].shape;
        let iteration = self.iteration(&[(&self.rows, row), (&self.columns, column)]);
        writer.row = Index::position(&iteration[..shape.len()], shape);
    }
}
