//! Stock copies and fills only row-major memrefs, and fills only with values of 16 or 32 bits.

use super::streams::make_synchronous;
use warpbound_ir::{Builder, DYNAMIC, MemRef, Op, Value};
use warpbound_ops::{OpKind, gpu, llvm, memref, prelude::*};

/// What stock lowers a memref of one dimension to.
const ROW_DESCRIPTOR: &str = "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>";

/// Makes every other fill a copy from the host, and every other copy one for each row.
pub fn split_up(function: Op<'_>) {
    for fill in function.find_all::<gpu::Memset>() {
        let is_plain = is_row_major(fill.dst()) && matches!(fill.value().ty().scalar_bits(), Some(16 | 32));
        if !is_plain && let Some(fill) = make_synchronous(*fill).cast() {
            fill_from_host(fill);
        }
    }
    for copy in function.find_all::<gpu::Memcpy>() {
        let is_plain = is_row_major(copy.src()) && is_row_major(copy.dst());
        if !is_plain && let Some(copy) = make_synchronous(*copy).cast() {
            copy_rows(copy);
        }
    }
}

fn is_row_major(buffer: Value<'_>) -> bool {
    buffer.ty().memref().is_some_and(|ty| ty.is_row_major())
}

fn fill_from_host(fill: gpu::Memset<'_>) {
    let Some(ty) = fill.dst().ty().memref() else { return };
    let at = Builder::before(*fill);
    let dynamic = (0..ty.shape.len()).filter(|&dimension| ty.shape[dimension] == DYNAMIC);
    let sizes: Vec<_> = dynamic.map(|dimension| at.size_of(fill.dst(), dimension)).collect();
    let filled = memref::Alloc::new(at, ty.element.buffer(&ty.shape, None)).dynamic_sizes(&sizes).value();
    let each = at.over_elements(filled);
    memref::Store::new(each.inside, fill.value(), filled, &each.counters).build();
    gpu::Memcpy::new(at, &[], fill.dst(), filled).build();
    memref::Dealloc::new(at, filled).build();
    fill.erase();
}

/// A row is the last dimension if that has no gaps on either side, and otherwise one element.
fn copy_rows(copy: gpu::Memcpy<'_>) {
    let [Some(from), Some(to)] = [copy.src(), copy.dst()].map(Strided::of) else { return };
    let mut at = Builder::before(*copy);
    let mut sizes: Vec<_> =
        (0..from.ty.shape.len()).map(|dimension| at.size_of(copy.src(), dimension)).collect();
    let row_length =
        sizes.pop_if(|_| from.has_dense_rows && to.has_dense_rows).unwrap_or_else(|| at.index(1));
    let mut indices = Vec::new();
    for size in sizes {
        let each = at.repeat(at.index(0), size, at.index(1));
        indices.push(each.counter);
        at = each.inside;
    }
    gpu::Memcpy::new(at, &[], to.row(at, &indices, row_length), from.row(at, &indices, row_length)).build();
    copy.erase();
}

/// A memref whose layout has strides.
struct Strided<'a> {
    buffer: Value<'a>,
    ty: MemRef<'a>,
    element_bytes: u64,
    has_dense_rows: bool,
}

impl<'a> Strided<'a> {
    fn of(buffer: Value<'a>) -> Option<Self> {
        let ty = buffer.ty().memref()?;
        let has_dense_rows = ty.strided_layout()?.strides.last() == Some(&1);
        Some(Self { buffer, element_bytes: ty.element.layout()?.bytes, has_dense_rows, ty })
    }

    /// The elements from these first indices on, as a memref with no offset. No op of `memref` moves a
    /// pointer, so this builds the descriptor.
    fn row(&self, at: Builder<'a>, indices: &[Value<'a>], length: Value<'a>) -> Value<'a> {
        let word = at.context.int(u64::BITS);
        let [address, length] =
            [self.address(at, indices), length].map(|index| at.convert(OpKind::ArithIndexCast, index, word));
        let pointer = llvm::Inttoptr::new(at, at.context.pointer(0), address).value();
        let fields: [(&[i64], _); 5] = [
            (&[0], pointer),
            (&[1], pointer),
            (&[2], at.int(word, 0)),
            (&[3, 0], length),
            (&[4, 0], at.int(word, 1)),
        ];
        let ty = at.context.parse_type(ROW_DESCRIPTOR);
        let mut descriptor = llvm::MlirPoison::new(at, ty).value();
        for (position, field) in fields {
            descriptor = llvm::Insertvalue::new(at, ty, descriptor, field, position).value();
        }
        at.bridge(descriptor, self.ty.element.buffer(&[DYNAMIC], None))
    }

    fn address(&self, at: Builder<'a>, indices: &[Value<'a>]) -> Value<'a> {
        let index_types = vec![at.context.index(); self.ty.shape.len()];
        let fields = memref::ExtractStridedMetadata::new(at, self.ty.element.buffer(&[], None), self.buffer)
            .sizes_types(&index_types)
            .strides_types(&index_types)
            .build();
        let mut offset = fields.offset();
        for (&index, stride) in indices.iter().zip(fields.strides()) {
            offset = at.binary(OpKind::ArithAddi, offset, at.binary(OpKind::ArithMuli, index, stride));
        }
        let bytes = at.with_constant(OpKind::ArithMuli, offset, self.element_bytes as i64);
        at.binary(
            OpKind::ArithAddi,
            memref::ExtractAlignedPointerAsIndex::new(at, self.buffer).value(),
            bytes,
        )
    }
}
