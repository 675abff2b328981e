//! Kernels in which a block has a tile of a contraction's results.
//!
//! Each result takes its terms in the source's order. A tile that reaches past the end of an operand is
//! filled with copies of its last elements: results past the end are not stored, and terms past the end are
//! not taken, so the body never sees an element that the source would not give it.

use super::{
    elements::Given,
    launch::Launch,
    writer::{Clamped, Source, Turns, Writer},
};
use crate::{
    fusion::Member,
    graph::{Index, Node, Size},
    numbers::Arithmetic,
    schedules::{Side, TileSide, Tiles, count_of, parts_of},
};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, Predicate, gpu, memref, prelude::*};

/// One operand, as a block sees it.
struct Operand<'t, 'a> {
    side: &'t Side,
    tile: TileSide,
    /// The elements along its side of the whole result.
    count: Size,
    /// The first of those that the block has.
    first: Value<'a>,
    /// The part of it that the block is working on, by term and then by element.
    shared: Value<'a>,
    /// Where in the tile the thread's own elements are.
    places: Vec<Value<'a>>,
    /// And where along the side.
    positions: Vec<Clamped<'a>>,
}

/// Where a thread is along one side.
struct Place<'a> {
    /// Its block's number among the tiles.
    tile: Value<'a>,
    /// Its own among the block's threads.
    thread: Value<'a>,
}

struct Block<'t, 'a> {
    tiles: &'t Tiles,
    member: &'t Member,
    node: &'t Node,
    thread: Value<'a>,
    batch: Index,
    left: Operand<'t, 'a>,
    right: Operand<'t, 'a>,
}

/// One of a thread's results, by its place in each operand's lists.
#[derive(Clone, Copy)]
struct Cell {
    left: usize,
    right: usize,
}

pub fn write<'a>(source: Source<'_, 'a>, host: Builder<'a>, tiles: &Tiles) -> Op<'a> {
    let member = &source.kernel.members[0];
    let node = &source.program.graph.nodes[member.node];
    let contraction = &tiles.contraction;
    let batches = count_of(node, &contraction.batch);
    let tiles_along = |side: &Side, tile: TileSide| {
        host.parts(source.sizes.write(host, &count_of(node, &side.loops)), tile.length())
    };
    let down = tiles_along(&contraction.left, tiles.left);
    let across = tiles_along(&contraction.right, tiles.right);
    let blocks = host.times(source.sizes.write(host, &batches), host.times(down, across));
    let launch = Launch::of_whole_blocks(host, blocks, tiles.threads());

    let at = launch.inside;
    let mut writer = Writer::new(source, at);
    let tile_row = at.quotient(launch.block, across);
    let right_threads = at.index(tiles.right.threads);
    let left =
        Place { tile: at.remainder(tile_row, down), thread: at.quotient(launch.thread, right_threads) };
    let right = Place {
        tile: at.remainder(launch.block, across),
        thread: at.remainder(launch.thread, right_threads),
    };
    let block = Block {
        tiles,
        member,
        node,
        thread: launch.thread,
        batch: writer.bind(at.quotient(tile_row, down), &batches),
        left: Operand::new(&mut writer, &launch, tiles.depth, &contraction.left, tiles.left, left),
        right: Operand::new(&mut writer, &launch, tiles.depth, &contraction.right, tiles.right, right),
    };
    let initial = block.initial_values(&mut writer);
    let totals = block.sum(&mut writer, &initial);
    block.store(&mut writer, &totals);
    launch.op
}

impl<'t, 'a> Operand<'t, 'a> {
    fn new(
        writer: &mut Writer<'_, 'a>,
        launch: &Launch<'a>,
        depth: i64,
        side: &'t Side,
        tile: TileSide,
        place: Place<'a>,
    ) -> Self {
        let at = writer.at;
        let node = &writer.graph.nodes[writer.source.kernel.members[0].node];
        let count = count_of(node, &side.loops);
        let first = at.times(place.tile, at.index(tile.length()));
        // Threads that copy along the terms would otherwise all write to one bank.
        let padded = tile.length() + i64::from(side.is_along_depth);
        let element = writer.source.program.arrays[node.reads[side.read].tensor].element;
        let shared = launch.shared_buffer(element, &[depth, padded]);
        // Neighbouring threads have neighbouring elements.
        let places: Vec<_> =
            (0..tile.each).map(|turn| at.plus(place.thread, at.index(turn * tile.threads))).collect();
        let positions =
            places.iter().map(|&place| writer.clamp(at.plus(first, place), &count, tile.length())).collect();
        Self { side, tile, count, first, shared, places, positions }
    }

    /// The thread's own elements of one term of the tile.
    fn load(&self, at: Builder<'a>, term: Value<'a>) -> Vec<Value<'a>> {
        let element = self.shared.ty().memref().expect("a shared buffer").element;
        self.places
            .iter()
            .map(|&place| memref::Load::new(at, element, self.shared, &[term, place]).value())
            .collect()
    }
}

impl<'a> Block<'_, 'a> {
    fn cells(&self) -> Vec<Cell> {
        let row = |left| (0..self.right.places.len()).map(move |right| Cell { left, right });
        (0..self.left.places.len()).flat_map(row).collect()
    }

    /// The node's counters, with zero for each parallel loop that is neither the batch's nor of these sides.
    fn iteration(&self, sides: &[(&Side, &Index)], term: &Index) -> Vec<Index> {
        let mut iteration = vec![Index::default(); self.node.shape.len()];
        let of_sides = sides.iter().map(|(side, position)| (&side.loops, *position));
        for (loops, position) in of_sides.chain([(&self.tiles.contraction.batch, &self.batch)]) {
            let counts: Vec<_> = loops.iter().map(|&id| self.node.shape[id].clone()).collect();
            for (&id, counter) in loops.iter().zip(position.subscripts(&counts)) {
                iteration[id] = counter;
            }
        }
        iteration.extend(term.subscripts(&self.node.reduced));
        iteration
    }

    fn iteration_at(&self, cell: Cell, term: &Index) -> Vec<Index> {
        let left = (self.left.side, &self.left.positions[cell.left].index);
        let right = (self.right.side, &self.right.positions[cell.right].index);
        self.iteration(&[left, right], term)
    }

    /// Puts the writer at a cell's row. Gives whether there is such a row.
    fn go_to(&self, writer: &mut Writer<'_, 'a>, cell: Cell) -> Option<Value<'a>> {
        let subscripts = &self.iteration_at(cell, &Index::default())[..self.node.shape.len()];
        // Written here, each is shared by all cells that have it.
        subscripts.iter().for_each(|subscript| _ = writer.index(subscript));
        writer.row = Index::position(subscripts, &self.node.shape);
        writer.both(self.left.positions[cell.left].is_real, self.right.positions[cell.right].is_real)
    }

    /// Of all cells. A result may be where its initial value is, so only its own thread reads that.
    fn initial_values(&self, writer: &mut Writer<'_, 'a>) -> Vec<Value<'a>> {
        let accumulators = &writer.body(self.member.node).accumulators;
        let mut initial = accumulators.iter().map(|accumulator| self.node.reads[accumulator.initial].tensor);
        let is_in_memory = initial.any(|tensor| writer.source.buffers[tensor].is_some());
        let mut values = Vec::new();
        for cell in self.cells() {
            values.extend(match self.go_to(writer, cell).filter(|_| is_in_memory) {
                Some(is_real) => writer.choose(
                    is_real,
                    |writer| writer.initial_values(self.member),
                    |writer| {
                        accumulators
                            .iter()
                            .map(|accumulator| writer.at.zero(accumulator.argument.ty()))
                            .collect()
                    },
                ),
                None => writer.initial_values(self.member),
            });
        }
        values
    }

    fn sum(&self, writer: &mut Writer<'_, 'a>, initial: &[Value<'a>]) -> Vec<Value<'a>> {
        let depth = self.tiles.depth;
        let terms = &writer.source.kernel.columns;
        let count = writer.size(terms);
        let layers = Turns { first: writer.at.index(0), end: count, step: writer.at.index(depth) };
        writer.repeat(layers, initial, |writer, first, carried| {
            let at = writer.at;
            self.copy(writer, &self.left, first);
            self.copy(writer, &self.right, first);
            gpu::Barrier::new(at).build();
            let in_layer = match terms.factor() % depth {
                0 => at.index(depth),
                _ => at.least(at.binary(OpKind::ArithSubi, count, first), at.index(depth)),
            };
            let sums = writer.repeat(writer.up_to(in_layer), carried, |writer, term, carried| {
                self.take_term(writer, first, term, carried)
            });
            gpu::Barrier::new(at).build();
            sums
        })
    }

    /// Fills an operand's shared buffer with the terms from `first` on.
    fn copy(&self, writer: &mut Writer<'_, 'a>, operand: &Operand<'_, 'a>, first: Value<'a>) {
        let (length, depth, threads) = (operand.tile.length(), self.tiles.depth, self.tiles.threads());
        let turns = writer.up_to(writer.at.index(parts_of(length * depth, threads)));
        writer.repeat(turns, &[], |writer, turn, _| {
            let at = writer.at;
            let number = at.plus(at.times(turn, at.index(threads)), self.thread);
            let is_ragged = length * depth % threads != 0;
            let has_element = is_ragged.then(|| at.compare(Predicate::Ult, number, at.index(length * depth)));
            writer.when(has_element, |writer| {
                let at = writer.at;
                // Neighbouring threads read neighbours in memory.
                let fastest = at.index(if operand.side.is_along_depth { depth } else { length });
                let (fast, slow) = (at.remainder(number, fastest), at.quotient(number, fastest));
                let (term, place) = if operand.side.is_along_depth { (fast, slow) } else { (slow, fast) };
                let position = writer.clamp(at.plus(operand.first, place), &operand.count, length).index;
                let column = writer.clamp(at.plus(first, term), &writer.source.kernel.columns, depth).index;
                let iteration = self.iteration(&[(operand.side, &position)], &column);
                let value = writer.read(self.member.node, operand.side.read, &iteration);
                memref::Store::new(at, value, operand.shared, &[term, place]).build();
            });
            Vec::new()
        });
    }

    fn take_term(
        &self,
        writer: &mut Writer<'_, 'a>,
        first: Value<'a>,
        term: Value<'a>,
        carried: &[Value<'a>],
    ) -> Vec<Value<'a>> {
        let at = writer.at;
        let yields = &writer.body(self.member.node).yields;
        let column = writer.bind(at.plus(first, term), &writer.source.kernel.columns);
        let (left, right) = (self.left.load(at, term), self.right.load(at, term));
        // The sum of a cell past the end is none that the source has.
        let are_partial =
            self.left.positions.iter().chain(&self.right.positions).any(|own| own.is_real.is_some());
        let mut next = Vec::new();
        for (cell, accumulators) in self.cells().into_iter().zip(carried.chunks(yields.len())) {
            let reads = [(self.left.side.read, left[cell.left]), (self.right.side.read, right[cell.right])];
            let given = Given { accumulators, are_partial, reads: &reads };
            next.extend(writer.run(self.member.node, &self.iteration_at(cell, &column), given).all(yields));
        }
        next
    }

    fn store(&self, writer: &mut Writer<'_, 'a>, totals: &[Value<'a>]) {
        for (cell, totals) in self.cells().into_iter().zip(totals.chunks(self.node.results.len())) {
            let is_real = self.go_to(writer, cell);
            writer.when(is_real, |writer| {
                writer.set_totals(self.member, totals);
                writer.store_row();
            });
        }
    }
}
