//! The mapped loops of an elementwise kernel.
//!
//! All dimensions are collapsed into one, and each thread takes one element. Neighbouring threads
//! then write neighbouring addresses whatever the shape, and only the last block has idle threads.

use warpbound_ir::{Builder, DYNAMIC, Value};
use warpbound_ops::{
    Counted, Nested, OpKind,
    gpu::MappingId,
    mapping::{self, Item, MappedDim, Processor},
    prelude::*,
    scf,
};

/// A whole number of warps on every chip, and few enough that several blocks share a processor.
const BLOCK_THREADS: i64 = 256;

/// Loops over every element of a row-major buffer of these sizes. The counters are its subscripts.
pub(crate) fn over_elements<'a>(at: Builder<'a>, sizes: &[Value<'a>]) -> Nested<'a> {
    let count = product(at, sizes);
    let blocks = match count.constant() {
        Some(count) => at.index((count as u64).div_ceil(BLOCK_THREADS as u64) as i64),
        None => {
            let rounded_up = at.with_constant(OpKind::ArithAddi, count, BLOCK_THREADS - 1);
            at.with_constant(OpKind::ArithDivui, rounded_up, BLOCK_THREADS)
        }
    };
    let block = mapped_loop(at, Processor::Block, blocks);

    let at = block.inside;
    let first = at.with_constant(OpKind::ArithMuli, block.counter, BLOCK_THREADS);
    let threads = match count.constant() {
        Some(count) if count <= BLOCK_THREADS || count % BLOCK_THREADS == 0 => {
            at.index(count.min(BLOCK_THREADS))
        }
        _ => {
            let left = at.binary(OpKind::ArithSubi, count, first);
            at.with_constant(OpKind::ArithMinsi, left, BLOCK_THREADS)
        }
    };
    let thread = mapped_loop(at, Processor::Thread, threads);

    let at = thread.inside;
    let position = at.binary(OpKind::ArithAddi, first, thread.counter);
    Nested { inside: at, counters: subscripts_of(at, position, sizes) }
}

fn product<'a>(at: Builder<'a>, sizes: &[Value<'a>]) -> Value<'a> {
    let constants = sizes.iter().filter_map(|size| size.constant());
    let mut product = at.index(constants.fold(1, i64::saturating_mul));
    for &size in sizes.iter().filter(|size| size.constant().is_none()) {
        product = at.binary(OpKind::ArithMuli, product, size);
    }
    product
}

/// Splits a row-major position. No size is zero, or there would be no position.
fn subscripts_of<'a>(at: Builder<'a>, mut position: Value<'a>, sizes: &[Value<'a>]) -> Vec<Value<'a>> {
    let mut subscripts = vec![position; sizes.len()];
    for (dimension, &size) in sizes.iter().enumerate().skip(1).rev() {
        subscripts[dimension] = at.binary(OpKind::ArithRemui, position, size);
        position = at.binary(OpKind::ArithDivui, position, size);
        subscripts[0] = position;
    }
    subscripts
}

fn mapped_loop<'a>(at: Builder<'a>, processor: Processor, count: Value<'a>) -> Counted<'a> {
    let along_x = Item::Dim(MappedDim { processor, id: MappingId::DimX });
    let mapping = mapping::write(at.context, &[along_x]);
    let forall = match count.constant() {
        Some(count) => scf::Forall::new(at, &[0], &[count], &[1]),
        None => scf::Forall::new(at, &[0], &[DYNAMIC], &[1]).dynamic_upper_bound(&[count]),
    };
    let body = forall.mapping(mapping).build().region().add_block();
    let end = scf::ForallInParallel::new(Builder::at_end(body, at.location)).build();
    end.region().add_block();
    Counted { inside: Builder::before(*end), counter: body.add_argument(at.context.index(), at.location) }
}
