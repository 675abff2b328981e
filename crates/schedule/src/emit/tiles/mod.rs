//! Kernels in which a block has a tile of a product's results.
//!
//! A `Block` says where its tile lies. A `Pipeline` takes both operands along the sum: each has a `Feed`, which
//! copies its layers to shared memory, and an `Engine` multiplies them there. `Results` computes the tail, and stores.

mod attention;
mod bodies;
mod engine;
mod feed;
mod layers;
mod matrices;
mod multiply_adds;
mod pieces;
mod places;
mod plain;
mod results;
mod shared;

pub use attention::write as write_attention;
pub use plain::flattened_by;

use super::{
    launch::{Launch, allocate},
    teams::Split,
    writer::{Source, Writer},
};
use crate::{
    numbers::Arithmetic,
    schedules::{Method, Tiles, parts_of},
};
use engine::engine_for;
use feed::Feed;
use layers::{Pipeline, Span};
use places::{Block, Edge, Work};
use results::{Results, Sink, set_sum};
use shared::Arena;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, memref, prelude::*};

/// The block of the launch that joins partial results. There are few, so they are spread widely.
const JOINING_THREADS: i64 = 64;

/// The kernel, if one block has all terms of a tile.
pub fn write_whole<'a>(source: Source<'_, 'a>, host: Builder<'a>, tiles: &Tiles) -> Op<'a> {
    write(source, host, tiles, Sink::Tail)
}

/// The two launches of a kernel whose sums are split among blocks.
pub fn write_split<'a>(source: Source<'_, 'a>, host: Builder<'a>, tiles: &Tiles) -> Split<'a> {
    let rows = &source.kernel.rows;
    let count = rows.known().expect("only a known number of sums is split");
    let sum = tiles.tiling.method.sum().expect("only a plain product is split");
    let element = host.context.parse_type(sum.name());
    let partials = allocate(host, element, &[tiles.parts, count], &[]);
    let first = write(source, host, tiles, Sink::Partials(partials));

    let launch = Launch::over(host, host.index(count), JOINING_THREADS);
    let at = launch.inside;
    let mut writer = Writer::new(source, at);
    let row = at.plus(at.times(launch.block, at.index(JOINING_THREADS)), launch.thread);
    writer.row = writer.bind(row, rows);
    let add = if sum.is_integer() { OpKind::ArithAddi } else { OpKind::ArithAddf };
    let total =
        writer.repeat(writer.up_to(at.index(tiles.parts)), &[at.zero(element)], |writer, part, carried| {
            let partial = memref::Load::new(writer.at, element, partials, &[part, row]).value();
            vec![writer.at.binary(add, carried[0], partial)]
        });
    set_sum(&mut writer, total[0]);
    writer.store_row();
    memref::Dealloc::new(host, partials).build();
    Split { first, second: launch.op, buffers: vec![partials] }
}

fn write<'a>(source: Source<'_, 'a>, host: Builder<'a>, tiles: &Tiles, sink: Sink<'a>) -> Op<'a> {
    let Tiles { contraction, tiling, parts, .. } = tiles;
    let (left, right) = (&contraction.left, &contraction.right);
    let work = Work { batch: &contraction.batch, left, right, tiling, parts: *parts };
    let (block, mut writer) = Block::launch(source, host, work);
    let writer = &mut writer;
    let feeds = [(left, tiling.left), (right, tiling.right)]
        .map(|(side, tile)| Feed::new(writer, &block, side, tile, tiling));
    let span = span_of(writer, &block, &feeds[0].terms, *parts);
    if let Method::Body(_) = tiling.method {
        bodies::write(writer, &block, tiles, feeds, &span);
        return block.launch.op;
    }

    let engine = engine_for(host.context, tiling, &block.thread, feeds.each_ref().map(Feed::is_along_depth));
    let mut arena = Arena::new(&block.launch);
    let pipeline = Pipeline::new(&mut arena, feeds, engine.spacings(), tiling.stages);
    let zeros = engine.grid().zeros(writer.at);
    let terms = &pipeline.feeds[0].terms;
    let sums = pipeline.run(writer, &span, &zeros, |writer, layer, sums| {
        engine.add_layer(writer, &layer.tiles, terms, sums)
    });
    let table = engine.grid().table_of(writer.at, &sums);
    Results { block: &block, sink }.store(writer, &mut arena, engine.grid(), &table);
    block.launch.op
}

/// A block's part of the layers. The last may have fewer than the others.
fn span_of<'a>(writer: &mut Writer<'_, 'a>, block: &Block<'a>, terms: &Edge, parts: i64) -> Span<'a> {
    let at = writer.at;
    let line_tiles = [block.row_tile.clone(), block.column_tile.clone()];
    let layers: Value<'a> = terms.tiles(writer.source, at);
    let Some(all) = layers.constant().filter(|_| parts > 1) else {
        return Span { line_tiles, first: at.index(0), count: layers };
    };
    let each = at.index(parts_of(all, parts));
    let first = at.times(writer.index(&block.part), each);
    let count =
        if all % parts == 0 { each } else { at.least(each, at.binary(OpKind::ArithSubi, layers, first)) };
    Span { line_tiles, first, count }
}
