//! The loop along the sum.

use super::{
    feed::{Feed, Layer},
    plain::wait_for_copies,
    shared::{Arena, SharedTile, Spacing},
};
use crate::{
    emit::writer::Writer,
    graph::{Index, Size},
    numbers::Arithmetic,
};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, gpu, prelude::*};

/// Both operands of a product on their way through shared memory.
pub struct Pipeline<'p, 'a> {
    pub feeds: [Feed<'p, 'a>; 2],
    pub tiles: [SharedTile<'a>; 2],
    stages: i64,
}

/// The layers that a block multiplies.
pub struct Span<'a> {
    /// The number of each operand's tile along its lines.
    pub line_tiles: [Index; 2],
    pub first: Value<'a>,
    pub count: Value<'a>,
}

/// A layer that is in shared memory.
pub struct Arrived<'a> {
    pub tiles: [SharedTile<'a>; 2],
    pub number: Index,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    pub fn new(
        arena: &mut Arena<'a>,
        feeds: [Feed<'p, 'a>; 2],
        spacings: [Spacing; 2],
        most_stages: i64,
    ) -> Self {
        // Registers hold only one layer that is on its way.
        let stages = if feeds.iter().all(Feed::is_asynchronous) { most_stages } else { most_stages.min(2) };
        let tiles = [0, 1].map(|side| {
            arena.tile(feeds[side].element, spacings[side], feeds[side].is_along_depth(), stages)
        });
        Self { feeds, tiles, stages }
    }

    /// Gives what `add_layer` makes of the sums with each layer in turn. All threads have then left shared memory.
    ///
    /// Each turn copies one layer and multiplies an earlier one, so the first turns only copy.
    pub fn run(
        &self,
        writer: &mut Writer<'_, 'a>,
        span: &Span<'a>,
        initial: &[Value<'a>],
        add_layer: impl FnOnce(&mut Writer<'_, 'a>, &Arrived<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        if span.count.constant() == Some(1) {
            return self.run_once(writer, span, initial, add_layer);
        }
        let ahead = (self.stages - 1).max(1);
        let all_layers = self.feeds[0].terms.most_tiles();
        let turns = writer.up_to(writer.at.plus(span.count, writer.at.index(ahead)));
        let first_stage = writer.at.index(0);
        let last = writer.repeat(turns, &[&[first_stage], initial].concat(), |writer, turn, carried| {
            let at = writer.at;
            writer.keep_loop_rolled();
            let (&stage, sums) = carried.split_first().expect("a stage and the sums");
            let (filled, following) = self.stage_and_following(at, stage);
            let stages = Size::constant(self.stages);
            let copies = Some(at.compare(Predicate::Ult, turn, span.count));
            let number = at.plus(span.first, turn);
            let layers = self.layers(span, &writer.bind(number, &all_layers), &writer.bind(filled, &stages));
            let fetched = [0, 1].map(|side| self.feeds[side].start(writer, &layers[side], copies));

            // The stage that is filled next has the oldest layer.
            let multiply = |writer: &mut Writer<'_, 'a>| {
                let oldest = writer.bind(following, &stages);
                let tiles = self.tiles.each_ref().map(|tile| tile.at_stage(oldest.clone()));
                let number = writer.at.with_constant(OpKind::ArithSubi, number, ahead);
                let arrived = Arrived { tiles, number: writer.bind(number, &all_layers) };
                add_layer(writer, &arrived, sums)
            };
            let sums =
                writer.choose(at.compare(Predicate::Uge, turn, at.index(ahead)), multiply, |_| sums.to_vec());

            if self.stages == 1 {
                gpu::Barrier::new(at).build();
            }
            self.finish(writer, &layers, copies, &fetched, ahead - 1);
            [vec![following], sums].concat()
        });
        last[1..].to_vec()
    }

    /// A carried stage with its range made plain, and the one after it. As remainders of the loop's counter they
    /// would cost each address a counter of its own.
    fn stage_and_following(&self, at: Builder<'a>, carried: Value<'a>) -> (Value<'a>, Value<'a>) {
        let stage = at.with_constant(OpKind::ArithMinui, carried, self.stages - 1);
        let next = at.plus(stage, at.index(1));
        (stage, at.select(at.compare(Predicate::Eq, next, at.index(self.stages)), at.index(0), next))
    }

    fn run_once(
        &self,
        writer: &mut Writer<'_, 'a>,
        span: &Span<'a>,
        initial: &[Value<'a>],
        add_layer: impl FnOnce(&mut Writer<'_, 'a>, &Arrived<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let number = writer.bind(span.first, &self.feeds[0].terms.most_tiles());
        self.copy(writer, span, &number, None);
        let sums = add_layer(writer, &Arrived { tiles: self.tiles.clone(), number }, initial);
        gpu::Barrier::new(writer.at).build();
        sums
    }

    /// Copies one layer to the first stage, unless a condition fails, and waits until all threads have.
    pub fn copy(
        &self,
        writer: &mut Writer<'_, 'a>,
        span: &Span<'a>,
        number: &Index,
        is_wanted: Option<Value<'a>>,
    ) {
        let layers = self.layers(span, number, &Index::default());
        let fetched = [0, 1].map(|side| self.feeds[side].start(writer, &layers[side], is_wanted));
        self.finish(writer, &layers, is_wanted, &fetched, 0);
    }

    fn layers(&self, span: &Span<'a>, number: &Index, stage: &Index) -> [Layer<'a>; 2] {
        [0, 1].map(|side| Layer {
            line_tile: span.line_tiles[side].clone(),
            term_tile: number.clone(),
            target: self.tiles[side].at_stage(stage.clone()),
        })
    }

    fn finish(
        &self,
        writer: &mut Writer<'_, 'a>,
        layers: &[Layer<'a>; 2],
        is_wanted: Option<Value<'a>>,
        fetched: &[Vec<Value<'a>>; 2],
        layers_left: i64,
    ) {
        (0..2).for_each(|side| self.feeds[side].finish(writer, &layers[side], is_wanted, &fetched[side]));
        if self.feeds.iter().any(Feed::is_asynchronous) {
            wait_for_copies(writer.at, layers_left);
        }
        gpu::Barrier::new(writer.at).build();
    }
}
