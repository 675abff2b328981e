//! A test at run time of whether two memrefs share memory, and the promise that follows from it.

use rustc_hash::FxHashMap;
use warpbound_ir::{Builder, DYNAMIC, Op, Value};
use warpbound_ops::{OpKind, Predicate, memref, prelude::*};

/// Tells the kernels in `ops` that each of these pairs is apart. The promises go to `at`, which must come before
/// those. Each names one pair, since the memrefs that are only read may overlap each other.
pub(crate) fn promise_apart<'a>(at: Builder<'a>, pairs: &[[Value<'a>; 2]], ops: &[Op<'a>]) {
    let mut names = FxHashMap::default();
    for pair in pairs {
        let operands = pair.map(|buffer| *names.get(&buffer).unwrap_or(&buffer));
        let promise = at.of_kind(OpKind::MemrefDistinctObjects, &operands).results(operands.map(Value::ty));
        names.extend(pair.iter().copied().zip(promise.build().results()));
    }
    // A size stays that of the original, of which more may be known.
    for user in ops.iter().flat_map(|op| op.find(|inner| !inner.is::<memref::Dim>())) {
        for (position, operand) in user.operands().iter().enumerate() {
            if let Some(&name) = names.get(operand) {
                user.set_operand(position, name);
            }
        }
    }
}

/// The addresses from a memref's lowest byte to its highest. Those of an empty one mean nothing, and
/// since it is never accessed, any answer about it is right.
pub(crate) struct Extent<'a> {
    start: Value<'a>,
    end: Value<'a>,
    /// The address of the element whose indices are all zero.
    origin: Value<'a>,
    dimensions: Vec<Dimension<'a>>,
}

/// Counted in elements.
struct Dimension<'a> {
    /// One less than its size.
    last_index: Value<'a>,
    /// From one index to the next.
    signed_stride: Value<'a>,
    /// The same without its sign.
    stride: Value<'a>,
    /// From the first index to the last, without its sign.
    span: Value<'a>,
}

impl<'a> Extent<'a> {
    /// Whether a memref has a rank, strides and elements of a known size.
    pub fn exists_for(buffer: Value<'a>) -> bool {
        buffer.ty().memref().is_some_and(|ty| ty.strided_layout().is_some() && ty.element.layout().is_some())
    }

    /// Computes it from the memref's descriptor. No element is touched.
    pub fn of(at: Builder<'a>, buffer: Value<'a>) -> Option<Self> {
        let ty = buffer.ty().memref().filter(|_| Self::exists_for(buffer))?;
        let written_strides = ty.strided_layout()?.strides;
        let indices = vec![at.context.index(); ty.shape.len()];
        let fields = memref::ExtractStridedMetadata::new(at, ty.element.buffer(&[], ty.memory_space), buffer);
        let fields = fields.sizes_types(&indices).strides_types(&indices).build();

        let mut lowest = fields.offset();
        let mut length = at.index(1);
        let mut dimensions = Vec::new();
        for ((size, mut stride), written) in
            fields.sizes().into_iter().zip(fields.strides()).zip(written_strides)
        {
            let signed_stride = stride;
            let last_index = at.with_constant(OpKind::ArithSubi, size, 1);
            let may_go_backwards = written < 0 && !(written == DYNAMIC && ty.is_row_major());
            if may_go_backwards {
                let backwards = at.with_constant(OpKind::ArithMinsi, stride, 0);
                lowest =
                    at.binary(OpKind::ArithAddi, lowest, at.binary(OpKind::ArithMuli, last_index, backwards));
                stride =
                    at.binary(OpKind::ArithMaxsi, stride, at.binary(OpKind::ArithSubi, at.index(0), stride));
            }
            let span = at.binary(OpKind::ArithMuli, last_index, stride);
            length = at.binary(OpKind::ArithAddi, length, span);
            dimensions.push(Dimension { last_index, signed_stride, stride, span });
        }
        let element_bytes = ty.element.layout()?.bytes as i64;
        let base = memref::ExtractAlignedPointerAsIndex::new(at, buffer).value();
        let past = |address, elements| {
            at.binary(
                OpKind::ArithAddi,
                address,
                at.with_constant(OpKind::ArithMuli, elements, element_bytes),
            )
        };
        let start = past(base, lowest);
        Some(Self { start, end: past(start, length), origin: past(base, fields.offset()), dimensions })
    }

    /// An `i1`: whether each list of indices has the same address in both. They must be of one type.
    pub fn has_layout_of(&self, at: Builder<'a>, other: &Self) -> Value<'a> {
        let mut all = at.compare(Predicate::Eq, self.origin, other.origin);
        for (own, others) in self.dimensions.iter().zip(&other.dimensions) {
            let is_same = at.compare(Predicate::Eq, own.signed_stride, others.signed_stride);
            all = at.binary(OpKind::ArithAndi, all, is_same);
        }
        all
    }

    /// An `i1`: whether one ends before the other starts.
    pub fn is_apart_from(&self, at: Builder<'a>, other: &Self) -> Value<'a> {
        let is_below = at.compare(Predicate::Ule, self.end, other.start);
        let is_above = at.compare(Predicate::Ule, other.end, self.start);
        at.binary(OpKind::ArithOri, is_below, is_above)
    }

    /// An `i1` that holds only if no two lists of indices name the same element: each dimension that
    /// has several indices must step over all that the dimensions of no greater stride can reach.
    pub fn has_distinct_elements(&self, at: Builder<'a>) -> Value<'a> {
        let zero = at.index(0);
        let mut all = at.int(at.context.int(1), 1);
        for (position, dimension) in self.dimensions.iter().enumerate() {
            let mut reach = zero;
            for (_, other) in self.dimensions.iter().enumerate().filter(|&(other, _)| other != position) {
                let is_finer = at.compare(Predicate::Sle, other.stride, dimension.stride);
                reach = at.binary(OpKind::ArithAddi, reach, at.select(is_finer, other.span, zero));
            }
            let steps_over = at.compare(Predicate::Sgt, dimension.stride, reach);
            let is_single = at.compare(Predicate::Sle, dimension.last_index, zero);
            all = at.binary(OpKind::ArithAndi, all, at.binary(OpKind::ArithOri, steps_over, is_single));
        }
        all
    }
}
