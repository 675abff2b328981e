//! Copies of an operand to shared memory, a layer at a time.
//!
//! Neighbouring threads take neighbouring *pieces*, each a run of neighbours in memory. A copy is started before
//! the block multiplies an earlier layer, and finished after that.
//!
//! Lines past the end repeat the last ones, and their results are never stored. Terms past the end are zeros, or
//! for a body that is no plain product they are repeated too, and never taken. So no code of the source sees an
//! element that the source would not give it.

use super::{
    pieces::{COMPUTING_SIDE_BY_SIDE, Deal, Rectangle, SIDE_BY_SIDE},
    places::{Block, Edge},
    plain::Plain,
    shared::SharedTile,
};
use crate::{
    emit::{
        vectors::{packed, resized, run_type},
        writer::Writer,
    },
    graph::{Index, Size},
    numbers::Arithmetic,
    schedules::{Side, TileSide, Tiling},
};
use warpbound_ir::{Type, Value};
use warpbound_ops::{Predicate, prelude::*};

/// A thread with more pieces than this copies them in a loop.
const MOST_PIECES: i64 = 16;
/// In each turn of that loop.
const LOADS_AT_ONCE: i64 = 8;

/// How one operand gets to shared memory.
pub struct Feed<'f, 'a> {
    block: &'f Block<'a>,
    side: &'f Side,
    pub lines: Edge,
    pub terms: Edge,
    /// Of an element in shared memory.
    pub element: Type<'a>,
    pads_with_zeros: bool,
    /// The elements of a piece.
    run: i64,
    route: Route<'a>,
    /// Whether the operand really falls into such pieces, unless that is sure. Else it takes [`Route::Slow`].
    is_in_runs: Option<Value<'a>>,
}

enum Route<'a> {
    /// Straight from its buffer, while the thread goes on.
    Asynchronous(Plain<'a>),
    /// By wide loads, and through registers.
    Loaded(Plain<'a>),
    /// Each element is computed in registers.
    Computed,
    /// In a loop over single elements, and not ahead of use.
    Slow,
}

/// One layer of one tile of an operand, and where it goes.
pub struct Layer<'a> {
    /// Its number along the lines.
    pub line_tile: Index,
    /// And along the terms.
    pub term_tile: Index,
    pub target: SharedTile<'a>,
}

/// One of a thread's pieces.
struct Piece<'a> {
    /// Of its first element in the layer.
    line: Index,
    term: Index,
    /// The node's counters for each element.
    iterations: Vec<Vec<Index>>,
    /// Whether its terms lie before the end, unless all do or that is of no matter.
    has_terms: Option<Value<'a>>,
}

impl<'f, 'a> Feed<'f, 'a> {
    pub fn new(
        writer: &mut Writer<'_, 'a>,
        block: &'f Block<'a>,
        side: &'f Side,
        tile: TileSide,
        tiling: &Tiling,
    ) -> Self {
        let program = writer.source.program;
        let own_type = program.arrays[program.graph.nodes[block.node].reads[side.read].tensor].element;
        let held = tiling.method.held().map(|element| writer.at.context.parse_type(element.name()));
        let row_length = if side.is_along_depth { tiling.depth } else { tile.length() };
        let mut feed = Self {
            block,
            side,
            lines: Edge::new(writer.source, &side.loops, tile.length()),
            terms: Edge::new(writer.source, &side.terms, tiling.depth),
            element: held.unwrap_or(own_type),
            pads_with_zeros: held.is_some(),
            run: side.run.min(tiling.method.longest_run()).min(row_length),
            route: Route::Slow,
            is_in_runs: None,
        };
        if feed.deal(feed.run).turns() > MOST_PIECES {
            return feed;
        }

        let plain = held.and_then(|_| Plain::of(writer, block, side.read, feed.run, tiling.loads));
        feed.is_in_runs = plain.as_ref().and_then(|plain| plain.is_aligned);
        let run = Size::constant(feed.run);
        for size in side.multiples.iter().filter(|size| size.divided_by(&run).is_none()) {
            let left_over = writer.index(&Index::from(size).remainder(&run));
            let is_multiple = writer.at.compare(Predicate::Eq, left_over, writer.at.index(0));
            feed.is_in_runs = writer.both(feed.is_in_runs, Some(is_multiple));
        }
        feed.route = match plain {
            Some(plain) if plain.can_copy_to(feed.element) => Route::Asynchronous(plain),
            Some(plain) => Route::Loaded(plain),
            None => Route::Computed,
        };
        feed
    }

    pub fn is_along_depth(&self) -> bool {
        self.side.is_along_depth
    }

    /// Whether its copies are only finished by [`wait_for_copies`](super::plain::wait_for_copies).
    pub fn is_asynchronous(&self) -> bool {
        matches!(self.route, Route::Asynchronous(_))
    }

    /// Starts to copy a layer, unless a condition fails. Gives what is on its way in registers.
    pub fn start(
        &self,
        writer: &mut Writer<'_, 'a>,
        layer: &Layer<'a>,
        is_wanted: Option<Value<'a>>,
    ) -> Vec<Value<'a>> {
        match &self.route {
            Route::Asynchronous(plain) => {
                let copy = |writer: &mut Writer<'_, 'a>| {
                    for Piece { line, term, iterations, has_terms } in self.pieces(writer, layer) {
                        let subscript = layer.target.subscript(writer, &line, &term);
                        plain.start_copy(writer, &iterations[0], has_terms, layer.target.buffer, subscript);
                    }
                };
                writer.when(is_wanted, |writer| self.in_runs_or_slowly(writer, layer, copy));
                Vec::new()
            }
            Route::Loaded(plain) => self.fetch(writer, layer, is_wanted, plain.element, |writer, piece| {
                plain.load(writer, &piece.iterations[0])
            }),
            Route::Computed => self.fetch(writer, layer, is_wanted, self.element, |writer, piece| {
                let values = writer.read_run(self.block.node, self.side.read, &piece.iterations);
                let values: Vec<_> =
                    values.into_iter().map(|value| resized(writer.at, value, self.element)).collect();
                packed(writer.at, &values)
            }),
            Route::Slow => Vec::new(),
        }
    }

    /// Stores what [`Self::start`] gave, under the same condition.
    pub fn finish(
        &self,
        writer: &mut Writer<'_, 'a>,
        layer: &Layer<'a>,
        is_wanted: Option<Value<'a>>,
        fetched: &[Value<'a>],
    ) {
        let store = |writer: &mut Writer<'_, 'a>| {
            for (piece, &value) in self.pieces(writer, layer).iter().zip(fetched) {
                self.store(writer, layer, piece, value);
            }
        };
        match self.route {
            Route::Asynchronous(_) => {}
            Route::Slow => writer.when(is_wanted, |writer| self.copy_slowly(writer, layer)),
            _ => writer.when(is_wanted, |writer| self.in_runs_or_slowly(writer, layer, store)),
        }
    }

    /// Gets a value for each piece. Where nothing is wanted, they are zeros that nothing looks at.
    fn fetch(
        &self,
        writer: &mut Writer<'_, 'a>,
        layer: &Layer<'a>,
        is_wanted: Option<Value<'a>>,
        element: Type<'a>,
        get: impl Fn(&mut Writer<'_, 'a>, &Piece<'a>) -> Value<'a>,
    ) -> Vec<Value<'a>> {
        let all = |writer: &mut Writer<'_, 'a>| {
            self.pieces(writer, layer).iter().map(|piece| get(writer, piece)).collect()
        };
        let none = |writer: &mut Writer<'_, 'a>| {
            vec![writer.at.zero(run_type(element, self.run)); self.deal(self.run).turns() as usize]
        };
        match writer.both(is_wanted, self.is_in_runs) {
            Some(condition) => writer.choose(condition, all, none),
            None => all(writer),
        }
    }

    fn store(&self, writer: &mut Writer<'_, 'a>, layer: &Layer<'a>, piece: &Piece<'a>, value: Value<'a>) {
        let at = writer.at;
        let value = resized(at, value, self.element);
        let value =
            piece.has_terms.map_or(value, |has_terms| at.select(has_terms, value, at.zero(value.ty())));
        layer.target.store(writer, &piece.line, &piece.term, value);
    }

    fn in_runs_or_slowly(
        &self,
        writer: &mut Writer<'_, 'a>,
        layer: &Layer<'a>,
        in_runs: impl FnOnce(&mut Writer<'_, 'a>),
    ) {
        let in_runs = |writer: &mut Writer<'_, 'a>| {
            let has_piece = self.block.is_among_first(writer, self.deal(self.run).threads());
            writer.when(has_piece, in_runs);
        };
        match self.is_in_runs {
            Some(is_in_runs) => writer.either(is_in_runs, in_runs, |writer| self.copy_slowly(writer, layer)),
            None => in_runs(writer),
        }
    }

    /// Where only the alignment of a buffer leads here, the code is as short as can be. Else a thread has several
    /// loads in flight.
    fn copy_slowly(&self, writer: &mut Writer<'_, 'a>, layer: &Layer<'a>) {
        let is_rare = self.side.multiples.is_empty() && !matches!(self.route, Route::Slow);
        let deal = self.deal(1);
        let each = deal.turns();
        let at_once = if is_rare { 1 } else { each.min(LOADS_AT_ONCE) };
        let take_turn = |writer: &mut Writer<'_, 'a>, turn: Value<'a>, _: &[Value<'a>]| {
            writer.keep_loop_rolled();
            let first = writer.bind(turn, &Size::constant(each / at_once)).times(&Size::constant(at_once));
            let pieces = self.pieces_from(writer, layer, deal, &first, at_once);
            let read = |piece: &Piece<'a>| writer.read(self.block.node, self.side.read, &piece.iterations[0]);
            let values: Vec<_> = pieces.iter().map(read).collect();
            pieces.iter().zip(values).for_each(|(piece, value)| self.store(writer, layer, piece, value));
            Vec::new()
        };
        let has_element = self.block.is_among_first(writer, deal.threads());
        writer.when(has_element, |writer| {
            _ = writer.repeat(writer.up_to(writer.at.index(each / at_once)), &[], take_turn)
        });
    }

    /// Of pieces with so many elements.
    fn deal(&self, run: i64) -> Deal {
        let (lines, terms) = (self.lines.length, self.terms.length);
        if self.side.is_along_depth {
            return Deal::new(
                Rectangle { down: lines, across: terms },
                run,
                self.block.threads,
                SIDE_BY_SIDE,
            );
        }
        let computes_elements = matches!(self.route, Route::Computed) && run == 1;
        let side_by_side = if computes_elements { COMPUTING_SIDE_BY_SIDE } else { SIDE_BY_SIDE };
        Deal::new(Rectangle { down: terms, across: lines }, run, self.block.threads, side_by_side)
    }

    fn pieces(&self, writer: &mut Writer<'_, 'a>, layer: &Layer<'a>) -> Vec<Piece<'a>> {
        let deal = self.deal(self.run);
        self.pieces_from(writer, layer, deal, &Index::default(), deal.turns())
    }

    /// The thread's pieces in some turns of a deal.
    fn pieces_from(
        &self,
        writer: &mut Writer<'_, 'a>,
        layer: &Layer<'a>,
        deal: Deal,
        first: &Index,
        turns: i64,
    ) -> Vec<Piece<'a>> {
        let corners =
            (0..turns).map(|turn| deal.corner(&self.block.thread, &first.plus(&Index::constant(turn))));
        let (rows, columns): (Vec<_>, Vec<_>) = corners.map(|corner| (corner.row, corner.column)).unzip();
        let (lines, terms) = if self.side.is_along_depth { (rows, columns) } else { (columns, rows) };
        let (line_run, term_run) = if self.side.is_along_depth { (1, deal.run) } else { (deal.run, 1) };
        let of_lines = self.lines.stretches(writer, &layer.line_tile, &lines, line_run);
        let of_terms = self.terms.stretches(writer, &layer.term_tile, &terms, term_run);

        let piece = |number: usize| {
            let mut iterations = Vec::new();
            for line in &of_lines[number].positions {
                let iteration = |term| self.block.iteration(&[(&self.lines, line), (&self.terms, term)]);
                iterations.extend(of_terms[number].positions.iter().map(iteration));
            }
            let has_terms = of_terms[number].is_real.filter(|_| self.pads_with_zeros);
            Piece { line: lines[number].clone(), term: terms[number].clone(), iterations, has_terms }
        };
        (0..turns as usize).map(piece).collect()
    }
}
