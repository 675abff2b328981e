//! Attention as one kernel.
//!
//! For each query, a thread keeps the greatest score so far, and the sums of the weights and of the weighted
//! values, both relative to that score. A tile of keys with a greater one rescales both sums. The end divides
//! one by the other.

use super::{
    engine::{Engine, Table, engine_for},
    feed::{Feed, Layer},
    layers::{Pipeline, Span},
    places::{Block, Work},
    plain::wait_for_copies,
    results::{Results, Sink},
    shared::{Arena, SharedTile},
};
use crate::{
    emit::{
        team::shuffle,
        vectors::resized,
        writer::{Key, Source, Writer},
    },
    graph::{Attention, Index, Size},
    numbers::Arithmetic,
    schedules::AttentionTiles,
};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{
    OpKind, Predicate,
    arith::{self, CmpFPredicate, FastMathFlags},
    gpu, math,
    prelude::*,
};

/// One thread's view of the kernel.
struct Attender<'t, 'a> {
    block: &'t Block<'a>,
    tiles: &'t AttentionTiles,
    attention: &'t Attention,
    /// Of queries and keys.
    scoring: Pipeline<'t, 'a>,
    score_engine: Box<dyn Engine<'a> + 'a>,
    values: Feed<'t, 'a>,
    /// The weights of a tile of keys, and their values.
    weighted: [SharedTile<'a>; 2],
    sum_engine: Box<dyn Engine<'a> + 'a>,
    /// Of scores and sums.
    working: Type<'a>,
}

/// What a thread carries from one tile of keys to the next.
struct State<'a> {
    /// For each of its queries.
    greatest: Vec<Value<'a>>,
    /// Likewise: the sum of the weights that the thread itself has computed.
    weights: Vec<Value<'a>>,
    /// The engine's.
    sums: Vec<Value<'a>>,
}

pub fn write<'a>(source: Source<'_, 'a>, host: Builder<'a>, tiles: &AttentionTiles) -> Op<'a> {
    let AttentionTiles { operands, scores, sums, .. } = tiles;
    let work = Work {
        batch: &operands.batch,
        left: &operands.queries,
        right: &operands.values,
        tiling: sums,
        parts: 1,
    };
    let (block, mut writer) = Block::launch(source, host, work);
    let writer = &mut writer;
    let mut arena = Arena::new(&block.launch);

    let sides = [(&operands.queries, scores.left), (&operands.keys, scores.right)];
    let feeds = sides.map(|(side, tile)| Feed::new(writer, &block, side, tile, scores));
    let score_engine =
        engine_for(host.context, scores, &block.thread, feeds.each_ref().map(Feed::is_along_depth));
    let scoring = Pipeline::new(&mut arena, feeds, score_engine.spacings(), scores.stages);
    let values = Feed::new(writer, &block, &operands.values, sums.right, sums);
    let are_along_depth = [true, values.is_along_depth()];
    let sum_engine = engine_for(host.context, sums, &block.thread, are_along_depth);
    let weighted =
        [0, 1].map(|side| arena.tile(values.element, sum_engine.spacings()[side], are_along_depth[side], 1));

    let attention = writer.graph.nodes[block.node].attention.as_ref().expect("the node of an attention");
    let working = sum_engine.grid().vector_type.scalar();
    let attender = Attender {
        block: &block,
        tiles,
        attention,
        scoring,
        score_engine,
        values,
        weighted,
        sum_engine,
        working,
    };
    let state = attender.go_along_keys(writer);
    let table = attender.normalized(writer, &state);
    Results { block: &block, sink: Sink::Tail }.store(writer, &mut arena, attender.sum_engine.grid(), &table);
    block.launch.op
}

impl<'a> State<'a> {
    fn all(&self) -> Vec<Value<'a>> {
        [&self.greatest[..], &self.weights, &self.sums].concat()
    }

    fn of(all: &[Value<'a>], queries: usize) -> Self {
        let (greatest, rest) = all.split_at(queries);
        let (weights, sums) = rest.split_at(queries);
        Self { greatest: greatest.to_vec(), weights: weights.to_vec(), sums: sums.to_vec() }
    }
}

impl<'a> Attender<'_, 'a> {
    fn number(&self, at: Builder<'a>, number: f64) -> Value<'a> {
        arith::Constant::new(at, self.working, self.working.float_attr(number)).value()
    }

    fn go_along_keys(&self, writer: &mut Writer<'_, 'a>) -> State<'a> {
        let at = writer.at;
        let key_tiles = self.values.terms.tiles(writer.source, at);
        if self.tiles.keeps_queries {
            let has_keys =
                key_tiles.constant().is_none().then(|| at.compare(Predicate::Ne, key_tiles, at.index(0)));
            let span = self.span(writer, Index::default());
            self.scoring.copy(writer, &span, &Index::default(), has_keys);
        }
        let key_tiles = self.visible_tiles(writer).map_or(key_tiles, |visible| at.least(visible, key_tiles));
        let queries = self.sum_engine.grid().rows.offsets.len();
        let initial = State {
            greatest: vec![self.number(at, f64::NEG_INFINITY); queries],
            weights: vec![self.number(at, 0.0); queries],
            sums: self.sum_engine.grid().zeros(at),
        };
        let last = writer.repeat(writer.up_to(key_tiles), &initial.all(), |writer, tile, carried| {
            writer.keep_loop_rolled();
            self.take_keys(writer, tile, key_tiles, State::of(carried, queries)).all()
        });
        State::of(&last, queries)
    }

    /// The tiles of keys that one of the block's queries may see, if a causal mask hides the others.
    fn visible_tiles(&self, writer: &mut Writer<'_, 'a>) -> Option<Value<'a>> {
        let (at, rows) = (writer.at, self.block.rows.length);
        let first_query = self.block.row_tile.times(&Size::constant(rows));
        let hidden_from =
            writer.index(&first_query.plus(&Index::constant(rows - 1 + self.tiles.skipped_from?)));
        Some(at.parts(at.with_constant(OpKind::ArithMaxsi, hidden_from, 0), self.values.terms.length))
    }

    /// All layers of the block's queries and of one tile of keys.
    fn span(&self, writer: &Writer<'_, 'a>, key_tile: Index) -> Span<'a> {
        let count = self.scoring.feeds[0].terms.tiles(writer.source, writer.at);
        Span { line_tiles: [self.block.row_tile.clone(), key_tile], first: writer.at.index(0), count }
    }

    /// The values are copied while the scores are computed, and the next keys while the values are added.
    fn take_keys(
        &self,
        writer: &mut Writer<'_, 'a>,
        number: Value<'a>,
        key_tiles: Value<'a>,
        mut state: State<'a>,
    ) -> State<'a> {
        let at = writer.at;
        let all_tiles = self.values.terms.most_tiles();
        let tile = writer.bind(number, &all_tiles);
        let of_values = Layer {
            line_tile: self.block.column_tile.clone(),
            term_tile: tile.clone(),
            target: self.weighted[1].clone(),
        };
        let fetched = self.values.start(writer, &of_values, None);
        let products = self.products(writer, &tile);
        let scores = self.scores(writer, &tile, &products);
        self.weigh(writer, &scores, &mut state);
        arrive(writer, &self.values, &of_values, None, &fetched);

        let add_values = |writer: &mut Writer<'_, 'a>| {
            self.sum_engine.add_layer(writer, &self.weighted, &self.values.terms, &state.sums)
        };
        if !self.tiles.keeps_queries || all_tiles.is(1) {
            let sums = add_values(writer);
            gpu::Barrier::new(at).build();
            return State { sums, ..state };
        }
        let (keys, next) = (&self.scoring.feeds[1], at.plus(number, at.index(1)));
        let has_next = Some(at.compare(Predicate::Ult, next, key_tiles));
        let of_keys = Layer {
            line_tile: writer.bind(next, &all_tiles),
            term_tile: Index::default(),
            target: self.scoring.tiles[1].clone(),
        };
        let fetched = keys.start(writer, &of_keys, has_next);
        let sums = add_values(writer);
        arrive(writer, keys, &of_keys, has_next, &fetched);
        State { sums, ..state }
    }

    /// Of the thread's queries with its keys of one tile.
    fn products(&self, writer: &mut Writer<'_, 'a>, tile: &Index) -> Table<'a> {
        let engine = &self.score_engine;
        let zeros = engine.grid().zeros(writer.at);
        let terms = &self.scoring.feeds[0].terms;
        let sums = match self.tiles.keeps_queries {
            true => engine.add_layer(writer, &self.scoring.tiles, terms, &zeros),
            false => {
                let span = self.span(writer, tile.clone());
                self.scoring.run(writer, &span, &zeros, |writer, layer, sums| {
                    engine.add_layer(writer, &layer.tiles, terms, sums)
                })
            }
        };
        engine.grid().table_of(writer.at, &sums)
    }

    /// What the source makes of each product. A key past the end gets minus infinity, and so no weight.
    fn scores(&self, writer: &mut Writer<'_, 'a>, tile: &Index, products: &Table<'a>) -> Table<'a> {
        let (at, block) = (writer.at, self.block);
        let (grid, key_edge) = (self.score_engine.grid(), &self.scoring.feeds[1].lines);
        let run = 1 << key_edge.count.factor().trailing_zeros().min(grid.columns.run().ilog2());
        let queries = block.rows.stretches(writer, &block.row_tile, &grid.rows.starts(1), 1);
        let keys = key_edge.stretches(writer, tile, &grid.columns.starts(run), run);
        let product_type = at.context.parse_type(self.attention.inner_product.sum.name());

        let mut scores = Vec::new();
        for (query, products) in queries.iter().zip(products) {
            let mut row = Vec::new();
            for (stretch, products) in keys.iter().zip(products.chunks(run as usize)) {
                for (key, &product) in stretch.positions.iter().zip(products) {
                    let iteration = block.iteration(&[(&block.rows, &query.positions[0]), (key_edge, key)]);
                    let score = writer.within(at, |writer| {
                        writer.remember(Key::Given, resized(at, product, product_type));
                        resized(at, writer.read(block.node, self.attention.score, &iteration), self.working)
                    });
                    let masked = |is_real| at.select(is_real, score, self.number(at, f64::NEG_INFINITY));
                    row.push(stretch.is_real.map_or(score, masked));
                }
            }
            scores.push(row);
        }
        scores
    }

    /// Stores the weights of some scores, and brings the state to their scale.
    fn weigh(&self, writer: &mut Writer<'_, 'a>, scores: &Table<'a>, state: &mut State<'a>) {
        let at = writer.at;
        let grid = self.score_engine.grid();
        let mut sums = self.sum_engine.grid().table_of(at, &state.sums);
        for (query, row) in grid.rows.starts(1).iter().enumerate() {
            let own = scores[query]
                .iter()
                .fold(state.greatest[query], |most, &score| at.binary(OpKind::ArithMaxnumf, most, score));
            let greatest = self.joined(writer, OpKind::ArithMaxnumf, own);
            // While all scores so far are masked, any finite offset gives them no weight.
            let is_masked = equals(at, greatest, self.number(at, f64::NEG_INFINITY));
            let offset = at.select(is_masked, self.number(at, 0.0), greatest);
            let weight_of = |score| {
                math::Exp::new(at, at.binary(OpKind::ArithSubf, score, offset))
                    .fastmath(FastMathFlags::AFN)
                    .value()
            };

            let weights: Vec<_> = scores[query].iter().copied().map(weight_of).collect();
            let held: Vec<_> =
                weights.iter().map(|&weight| resized(at, weight, self.values.element)).collect();
            self.weighted[0].store_row(writer, row, &grid.columns, &held);

            let scale = weight_of(std::mem::replace(&mut state.greatest[query], greatest));
            let earlier = at.binary(OpKind::ArithMulf, state.weights[query], scale);
            state.weights[query] =
                weights.iter().fold(earlier, |sum, &weight| at.binary(OpKind::ArithAddf, sum, weight));
            sums[query].iter_mut().for_each(|sum| *sum = at.binary(OpKind::ArithMulf, *sum, scale));
        }
        state.sums = self.sum_engine.grid().sums_of(at, &sums);
    }

    /// Joins a value with those of all threads that have the same query.
    fn joined(&self, writer: &Writer<'_, 'a>, join: OpKind, own: Value<'a>) -> Value<'a> {
        let (at, warp_size) = (writer.at, writer.source.warp_size);
        let peers = self.score_engine.grid().peers.iter();
        peers.fold(own, |value, &distance| at.binary(join, value, shuffle(at, value, distance, warp_size)))
    }

    /// A query whose keys are all masked has 0 / 0, as in the source. One with no keys has an empty sum.
    fn normalized(&self, writer: &mut Writer<'_, 'a>, state: &State<'a>) -> Table<'a> {
        let at = writer.at;
        let keys = writer.size(&self.values.terms.count);
        let (zero, one) = (self.number(at, 0.0), self.number(at, 1.0));
        let mut table = self.sum_engine.grid().table_of(at, &state.sums);
        for (sums, &own) in table.iter_mut().zip(&state.weights) {
            let weights = self.joined(writer, OpKind::ArithAddf, own);
            let is_empty = match self.attention.has_safe_softmax {
                true => equals(at, weights, zero),
                false => at.compare(Predicate::Eq, keys, at.index(0)),
            };
            let scale = at.select(is_empty, zero, at.binary(OpKind::ArithDivf, one, weights));
            sums.iter_mut().for_each(|sum| *sum = at.binary(OpKind::ArithMulf, *sum, scale));
        }
        table
    }
}

/// Finishes a copy, and waits until all threads have.
fn arrive<'a>(
    writer: &mut Writer<'_, 'a>,
    feed: &Feed<'_, 'a>,
    layer: &Layer<'a>,
    is_wanted: Option<Value<'a>>,
    fetched: &[Value<'a>],
) {
    feed.finish(writer, layer, is_wanted, fetched);
    if feed.is_asynchronous() {
        wait_for_copies(writer.at, 0);
    }
    gpu::Barrier::new(writer.at).build();
}

fn equals<'a>(at: Builder<'a>, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    arith::Cmpf::new(at, at.context.int(1), left, right, CmpFPredicate::Oeq).value()
}
