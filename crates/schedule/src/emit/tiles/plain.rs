//! Operands that are only a view of a row-major buffer, so that a piece of them is one access.

use super::places::Block;
use crate::{
    emit::{launch::flat_view, vectors::run_type, writer::Writer},
    graph::Index,
    numbers::{Arithmetic, bytes_of},
    read::{Place, element_of},
    schedules::{Loads, WIDEST_ACCESS},
};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Dialect, Predicate, arith, bufferization, memref, nvgpu, prelude::*, vector};

/// The least that `cp.async` copies.
const LEAST_COPIED_BYTES: i64 = 4;

/// An operand, and the buffer that it is in.
pub struct Plain<'a> {
    /// With all dimensions as one.
    flat: Value<'a>,
    pub element: Type<'a>,
    /// Where the operand's element is in that, in terms of its node's counters.
    position: Index,
    /// The elements of a piece.
    run: i64,
    loads: Loads,
    /// Whether the buffer starts where a piece may, unless that is sure or of no matter.
    pub is_aligned: Option<Value<'a>>,
}

impl<'a> Plain<'a> {
    /// One of the reads of a block's node, if it is such an operand.
    pub fn of(
        writer: &Writer<'_, 'a>,
        block: &Block<'a>,
        read: usize,
        run: i64,
        loads: Loads,
    ) -> Option<Self> {
        let program = writer.source.program;
        let mut place =
            program.place_of(block.node, read, &Index::counters(&writer.graph.nodes[block.node].loops()));
        while writer.source.buffers[place.tensor].is_none() {
            place = program.original_of(&place)?;
        }
        let Place { tensor, subscripts } = place;
        let (element, shape) = (program.arrays[tensor].element, &writer.graph.tensors[tensor].shape);
        if element_of(element).is_none() || shape.is_empty() {
            return None;
        }
        let buffer = row_major(Builder::before(block.launch.op), writer.source.buffers[tensor]?)?;

        let at = writer.at;
        let bytes = run * bytes_of(element) as i64;
        let promised = buffer.produced_by::<memref::Alloc>().and_then(|allocation| allocation.alignment());
        let is_in_doubt = run > 1 && loads != Loads::Unaligned && promised < Some(bytes);
        let is_aligned = is_in_doubt.then(|| {
            let address = memref::ExtractAlignedPointerAsIndex::new(at, buffer).value();
            at.compare(Predicate::Eq, at.remainder(address, at.index(bytes)), at.index(0))
        });
        let position = Index::position(&subscripts, shape);
        Some(Self { flat: flat_view(at, buffer), element, position, run, loads, is_aligned })
    }

    fn piece_bytes(&self) -> i64 {
        self.run * bytes_of(self.element) as i64
    }

    /// Whether [`Self::start_copy`] can fill a buffer of this element.
    pub fn can_copy_to(&self, element: Type<'a>) -> bool {
        self.loads == Loads::Asynchronous
            && element == self.element
            && self.piece_bytes() >= LEAST_COPIED_BYTES
    }

    /// The piece that starts in an iteration.
    pub fn load(&self, writer: &mut Writer<'_, 'a>, iteration: &[Index]) -> Value<'a> {
        let subscript = [writer.index(&self.position.substitute(iteration))];
        let ty = run_type(self.element, self.run);
        if self.run == 1 {
            return memref::Load::new(writer.at, ty, self.flat, &subscript).value();
        }
        let alignment = (self.loads != Loads::Unaligned).then(|| self.piece_bytes());
        vector::Load::new(writer.at, ty, self.flat, &subscript).alignment(alignment).value()
    }

    /// Starts to copy that piece to shared memory, or zeros unless `is_real` holds.
    pub fn start_copy(
        &self,
        writer: &mut Writer<'_, 'a>,
        iteration: &[Index],
        is_real: Option<Value<'a>>,
        target: Value<'a>,
        subscript: Value<'a>,
    ) {
        let at = writer.at;
        let source = writer.index(&self.position.substitute(iteration));
        let copied = is_real.map(|is_real| at.select(is_real, at.index(self.run), at.index(0)));
        nvgpu::DeviceAsyncCopy::new(at, token_type(at), target, self.flat, self.run)
            .dst_indices(&[subscript])
            .src_indices(&[source])
            .src_elements(copied)
            .bypass_l1(self.piece_bytes() == WIDEST_ACCESS)
            .build();
    }
}

/// Makes a group of the copies that a thread has started since the last, and waits for all but so many groups.
pub fn wait_for_copies(at: Builder<'_>, groups_left: i64) {
    let group = nvgpu::DeviceAsyncCreateGroup::new(at, token_type(at), &[]).value();
    nvgpu::DeviceAsyncWait::new(at, group).num_groups(groups_left).build();
}

/// The tensor or memref that a [`Plain`] reads, if `op` is where it does.
pub fn flattened_by<'a>(op: Op<'a>) -> Option<Value<'a>> {
    let buffer = op.cast::<memref::CollapseShape>()?.src();
    Some(buffer.produced_by::<bufferization::ToBuffer>().map_or(buffer, |cast| cast.tensor()))
}

fn token_type(at: Builder<'_>) -> Type<'_> {
    at.context.parse_type("!nvgpu.device.async.token")
}

/// A memref that is row-major, or the memref of a tensor that will be. For any other, bufferization might copy.
fn row_major<'a>(host: Builder<'a>, buffer: Value<'a>) -> Option<Value<'a>> {
    let Some(tensor) = buffer.ty().tensor() else {
        return buffer.ty().memref()?.is_row_major().then_some(buffer);
    };
    let will_be_row_major = match buffer.producer() {
        Some(producer) => producer.is::<arith::Constant>() || producer.dialect() == Dialect::Linalg,
        None => buffer
            .block()
            .is_some_and(|block| block.parent().is_some_and(|op| op.is_function() && op.body() == block)),
    };
    let ty = tensor.element.buffer(&tensor.shape, None);
    will_be_row_major.then(|| bufferization::ToBuffer::new(host, ty, buffer).read_only(true).value())
}
