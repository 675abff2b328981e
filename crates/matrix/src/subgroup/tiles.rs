//! A matrix in memory. Its op names its first element, and the others are at distances from that which
//! the memref's own shape has no say in.

use super::MatrixType;
use crate::{fragment::all_lanes, spread::Pair};
use warpbound_ir::{Builder, DYNAMIC, MemRef, Type, Value};
use warpbound_ops::{OpKind, Predicate, cf, llvm, memref, prelude::*, simt};

/// What a load or a store says of its matrix.
pub struct Place<'a> {
    pub memref: Value<'a>,
    pub indices: Vec<Value<'a>>,
    /// In the matrix's elements: from one row to the next, or if it is transposed from one column.
    pub lead: i64,
    pub is_transposed: bool,
}

/// The elements of a matrix in memory.
pub struct Tile<'a> {
    element: Type<'a>,
    /// In elements.
    strides: Pair<i64>,
    start: Start<'a>,
    /// Of its first element from the memref's base, in the memref's elements.
    offset: Value<'a>,
}

enum Start<'a> {
    /// A memref of the matrix's shape.
    View(Value<'a>),
    /// An LLVM pointer, for a memref that has other elements, such as vectors.
    Pointer(Value<'a>),
}

impl<'a> Tile<'a> {
    pub fn new(at: Builder<'a>, place: &Place<'a>, matrix: MatrixType<'a>) -> Self {
        let ty = place.memref.ty().memref().expect("a verified op has a ranked memref");
        let per_dimension = vec![at.context.index(); ty.shape.len()];
        let fields =
            memref::ExtractStridedMetadata::new(at, ty.element.buffer(&[], ty.memory_space), place.memref)
                .sizes_types(&per_dimension)
                .strides_types(&per_dimension)
                .build();
        let mut offset = fields.offset();
        for (&index, stride) in place.indices.iter().zip(fields.strides()) {
            offset = at.binary(OpKind::ArithAddi, offset, at.binary(OpKind::ArithMuli, index, stride));
        }

        let element = matrix.signless();
        let strides = if place.is_transposed { [1, place.lead] } else { [place.lead, 1] };
        let start = if ty.element == element {
            Start::View(view(at, fields.base_buffer(), offset, matrix.size, strides))
        } else {
            Start::Pointer(pointer(at, place.memref, &ty, offset))
        };
        Self { element, strides, start, offset }
    }

    /// Stops the kernel unless all lanes of the warp mean the same matrix.
    pub fn assert_same(&self, at: Builder<'a>, lanes: u32) {
        let own = at.resize_unsigned(self.offset, at.context.int(u32::BITS));
        let first = simt::ReadFirstLane::new(at, own.ty(), all_lanes(at, lanes), own).value();
        let message = format!("all {lanes} lanes of a warp must give one address for a matrix");
        cf::Assert::new(at, at.compare(Predicate::Eq, own, first), &message).build();
    }

    pub fn load(&self, at: Builder<'a>, indices: Pair<Value<'a>>) -> Value<'a> {
        match self.start {
            Start::View(view) => memref::Load::new(at, self.element, view, &indices).value(),
            Start::Pointer(start) => {
                llvm::Load::new(at, self.element, self.address(at, start, indices)).value()
            }
        }
    }

    pub fn store(&self, at: Builder<'a>, value: Value<'a>, indices: Pair<Value<'a>>) {
        match self.start {
            Start::View(view) => _ = memref::Store::new(at, value, view, &indices).build(),
            Start::Pointer(start) => {
                _ = llvm::Store::new(at, value, self.address(at, start, indices)).build()
            }
        }
    }

    fn address(&self, at: Builder<'a>, start: Value<'a>, [row, column]: Pair<Value<'a>>) -> Value<'a> {
        let [row_stride, column_stride] = self.strides;
        let down = at.with_constant(OpKind::ArithMuli, row, row_stride);
        let across = at.with_constant(OpKind::ArithMuli, column, column_stride);
        let offset = at.binary(OpKind::ArithAddi, down, across);
        let offset = at.convert(OpKind::ArithIndexCast, offset, at.context.int(i64::BITS));
        // The lowest number says that the index is an operand.
        llvm::Getelementptr::new(at, start.ty(), start, &[offset], &[i32::MIN], self.element).value()
    }
}

fn view<'a>(
    at: Builder<'a>,
    base: Value<'a>,
    offset: Value<'a>,
    size: Pair<u32>,
    strides: Pair<i64>,
) -> Value<'a> {
    let MemRef { element, memory_space, .. } = base.ty().memref().expect("a base buffer");
    let space = memory_space.map(|space| format!(", {space}")).unwrap_or_default();
    let [rows, columns] = size;
    let ty = at
        .context
        .parse_type(&format!("memref<{rows}x{columns}x{element}, strided<{strides:?}, offset: ?>{space}>"));
    memref::ReinterpretCast::new(at, ty, base, &[DYNAMIC], &size.map(i64::from), &strides)
        .offsets(&[offset])
        .value()
}

/// The address of the element that is `offset` past a memref's base.
fn pointer<'a>(at: Builder<'a>, memref: Value<'a>, ty: &MemRef<'a>, offset: Value<'a>) -> Value<'a> {
    let element_bytes = ty.element.layout().expect("a number or a vector").bytes;
    let base = memref::ExtractAlignedPointerAsIndex::new(at, memref).value();
    let bytes = at.with_constant(OpKind::ArithMuli, offset, element_bytes as i64);
    let address = at.resize_unsigned(at.binary(OpKind::ArithAddi, base, bytes), at.context.int(u64::BITS));
    let numbered = ty.memory_space.and_then(|space| u32::try_from(space.int()?).ok());
    let space = ty.space().number().or(numbered).unwrap_or_default();
    llvm::Inttoptr::new(at, at.context.pointer(space), address).value()
}
