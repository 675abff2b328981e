//! `memref.copy` and `memref.dma_start` in device code.

use warpbound_ir::{Builder, DYNAMIC, Diagnostic, MemRef, Value};
use warpbound_ops::{Nested, OpKind, Space, memref, prelude::*};

/// Stock would call `memcpy` or a library that only the host has.
pub fn copy_by_loops(copy: memref::Copy<'_>) -> Result<(), Diagnostic<'_>> {
    let source = with_its_rank(copy.source());
    let target = with_its_rank(copy.target());
    let Some(ty) = source.ty().memref().filter(|_| target.ty().memref().is_some()) else {
        return Err(copy.error("device code cannot copy an unranked memref: cast it to its rank first"));
    };
    let Nested { inside, counters } = Builder::before(*copy).over_elements(source);
    let element = memref::Load::new(inside, ty.element, source, &counters).value();
    memref::Store::new(inside, element, target, &counters).build();
    copy.erase();
    Ok(())
}

/// What an unranked memref was cast from, if that is in sight.
fn with_its_rank(buffer: Value<'_>) -> Value<'_> {
    match buffer.produced_by::<memref::Cast>() {
        Some(cast) if buffer.ty().memref().is_none() => cast.source(),
        _ => buffer,
    }
}

/// Stock lowers no `memref.dma_start`. Here the thread copies at once, so there is nothing to wait for.
pub fn transfer_at_once(start: memref::DmaStart<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(Transfer { source, target, count, chunks }) = Transfer::read(start) else {
        return Err(start.error("a DMA is lowered only between row-major memrefs of one element type"));
    };
    if chunks.is_some() && source.space() == target.space() {
        return Err(start.error("a DMA within one memory space does not say which side has the stride"));
    }

    let at = Builder::before(*start);
    let from = source.flatten(at);
    let to = target.flatten(at);
    let each = at.repeat(at.index(0), count, at.index(1));
    let inside = each.inside;

    // The stride is that of the slower memory, which has the lower number.
    let spread = chunks.map_or(each.counter, |chunks| chunks.spread(inside, each.counter));
    let source_is_slower = source.space() < target.space();
    let read_at = from.index(inside, if source_is_slower { spread } else { each.counter });
    let write_at = to.index(inside, if source_is_slower { each.counter } else { spread });
    let element = memref::Load::new(inside, source.ty.element, from.buffer, &[read_at]).value();
    memref::Store::new(inside, element, to.buffer, &[write_at]).build();
    start.erase();
    Ok(())
}

/// The operands of a `memref.dma_start`, which ODS leaves as one list.
struct Transfer<'a> {
    source: Place<'a>,
    target: Place<'a>,
    /// How many elements move.
    count: Value<'a>,
    chunks: Option<Chunks<'a>>,
}

impl<'a> Transfer<'a> {
    fn read(start: memref::DmaStart<'a>) -> Option<Self> {
        let mut operands = start.untyped().operands().into_iter();
        let source = Place::take(&mut operands)?;
        let target = Place::take(&mut operands)?;
        let count = operands.next()?;
        let _tag = Place::take(&mut operands)?;
        let chunks = operands.next().zip(operands.next()).map(|(stride, length)| Chunks { stride, length });
        let is_plain = source.ty.is_row_major() && target.ty.is_row_major();
        (is_plain && source.ty.element == target.ty.element).then_some(Self { source, target, count, chunks })
    }
}

/// Runs of elements, with gaps between them.
#[derive(Clone, Copy)]
struct Chunks<'a> {
    /// From the start of one to that of the next.
    stride: Value<'a>,
    /// How many elements each has.
    length: Value<'a>,
}

impl<'a> Chunks<'a> {
    /// How far from the first the element of this number is.
    fn spread(self, at: Builder<'a>, number: Value<'a>) -> Value<'a> {
        let chunk = at.binary(OpKind::ArithDivui, number, self.length);
        let within = at.binary(OpKind::ArithRemui, number, self.length);
        at.binary(OpKind::ArithAddi, at.binary(OpKind::ArithMuli, chunk, self.stride), within)
    }
}

/// An element of a memref.
struct Place<'a> {
    buffer: Value<'a>,
    ty: MemRef<'a>,
    indices: Vec<Value<'a>>,
}

/// An element of a memref of one dimension.
struct FlatPlace<'a> {
    buffer: Value<'a>,
    start: Value<'a>,
}

impl<'a> Place<'a> {
    /// Takes a memref and its indices from a list.
    fn take(operands: &mut impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let buffer = operands.next()?;
        let ty = buffer.ty().memref()?;
        let indices = operands.take(ty.shape.len()).collect();
        Some(Self { buffer, ty, indices })
    }

    fn space(&self) -> Option<u32> {
        Space::of(self.ty.memory_space).number()
    }

    /// The same element, in a view of all as one row.
    fn flatten(&self, at: Builder<'a>) -> FlatPlace<'a> {
        let mut length = at.index(1);
        let mut start = at.index(0);
        for (dimension, &index) in self.indices.iter().enumerate() {
            let size = at.size_of(self.buffer, dimension);
            length = at.binary(OpKind::ArithMuli, length, size);
            start = at.binary(OpKind::ArithAddi, at.binary(OpKind::ArithMuli, start, size), index);
        }
        let row_type = self.ty.element.buffer(&[DYNAMIC], self.ty.memory_space);
        let row = memref::ReinterpretCast::new(at, row_type, self.buffer, &[0], &[DYNAMIC], &[1]);
        FlatPlace { buffer: row.sizes(&[length]).value(), start }
    }
}

impl<'a> FlatPlace<'a> {
    fn index(&self, at: Builder<'a>, distance: Value<'a>) -> Value<'a> {
        at.binary(OpKind::ArithAddi, self.start, distance)
    }
}
