//! The mapped loops and the buffers of a launch.

use crate::{numbers::Arithmetic, read::shaped, rewrites::tensor_type};
use warpbound_ir::{Builder, DYNAMIC, Op, Type, Value};
use warpbound_ops::{
    Counted, OpKind,
    gpu::{AddressSpace, MappingId},
    mapping::{self, Item, MappedDim, Processor},
    memref,
    prelude::*,
    scf, tensor,
};

/// The alignment that stock's bufferization gives its buffers.
const BUFFER_ALIGNMENT: i64 = 64;
/// That of the widest access.
const SHARED_ALIGNMENT: i64 = 16;

/// A loop over blocks that holds a loop over threads.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub block: Value<'a>,
    pub thread: Value<'a>,
    /// Inserts into the body of the thread loop.
    pub inside: Builder<'a>,
    /// The loop over blocks.
    pub op: Op<'a>,
    thread_loop: Op<'a>,
}

impl<'a> Launch<'a> {
    /// Every block has all its threads, so they may meet at barriers and shuffles.
    pub fn of_whole_blocks(at: Builder<'a>, blocks: Value<'a>, threads: i64) -> Self {
        let block = mapped_loop(at, Processor::Block, blocks);
        Self::of(block, block.inside.index(threads))
    }

    /// A thread for each of `count` positions. Only the last block has idle threads.
    pub fn over(at: Builder<'a>, count: Value<'a>, threads: i64) -> Self {
        let block = mapped_loop(at, Processor::Block, at.parts(count, threads));
        let at = block.inside;
        let working = match count.constant() {
            Some(count) if count <= threads || count % threads == 0 => at.index(count.min(threads)),
            _ => {
                let left = at.binary(OpKind::ArithSubi, count, at.times(block.counter, at.index(threads)));
                at.least(left, at.index(threads))
            }
        };
        Self::of(block, working)
    }

    fn of(block: Counted<'a>, threads: Value<'a>) -> Self {
        let thread = mapped_loop(block.inside, Processor::Thread, threads);
        let [op, thread_loop] = [block, thread].map(|each| each.inside.parent().expect("the body of a loop"));
        Self { block: block.counter, thread: thread.counter, inside: thread.inside, op, thread_loop }
    }

    /// A buffer for the threads of each block.
    pub fn shared_buffer(&self, element: Type<'a>, shape: &[i64]) -> Value<'a> {
        let at = Builder::before(self.thread_loop);
        let ty = element.buffer(shape, Some(AddressSpace::Workgroup.to_attr(at.context)));
        memref::Alloc::new(at, ty).alignment(SHARED_ALIGNMENT).value()
    }
}

/// A row-major buffer of the host, with a size for each [`DYNAMIC`] of its shape.
pub fn allocate<'a>(at: Builder<'a>, element: Type<'a>, shape: &[i64], sizes: &[Value<'a>]) -> Value<'a> {
    memref::Alloc::new(at, element.buffer(shape, None))
        .dynamic_sizes(sizes)
        .alignment(BUFFER_ALIGNMENT)
        .value()
}

/// A row-major tensor or memref, with one dimension.
pub fn flat_view<'a>(at: Builder<'a>, buffer: Value<'a>) -> Value<'a> {
    let context = at.context;
    let ty = shaped(buffer).expect("a ranked type");
    let count = if ty.shape.contains(&DYNAMIC) { DYNAMIC } else { ty.shape.iter().product() };
    let dimensions: Vec<_> = (0..ty.shape.len() as i64).map(|dimension| context.i64(dimension)).collect();
    let groups = context.array(&[context.array(&dimensions)]);
    match buffer.ty().memref() {
        Some(ty) => {
            memref::CollapseShape::new(at, ty.element.buffer(&[count], ty.memory_space), buffer, groups)
                .value()
        }
        None => tensor::CollapseShape::new(at, tensor_type(&[count], ty.element), buffer, groups).value(),
    }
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
