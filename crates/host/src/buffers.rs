//! Questions about the values that name memory.

use rustc_hash::FxHashSet;
pub use warpbound_analysis::usage::{is_buffer, is_inner_view};
use warpbound_ir::{DYNAMIC, MemRef, Op, Type, Value};
use warpbound_ops::{Dialect, OpKind, prelude::*};

/// On a `gpu.alloc`: it stands for a `memref.alloc` that only kernels touch, and is ours to free.
pub const TEMPORARY: &str = "wb.temporary";
/// On a `memref.alloc`: kernels use a copy of it.
pub const MIRRORED: &str = "wb.mirrored";
/// On a `memref.alloc`: it may be reached after the outermost call has ended.
pub const KEPT: &str = "wb.kept";

/// Whether an op allocates a memref on the host's heap or stack.
pub fn allocates_memref(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::MemrefAlloc | OpKind::MemrefAlloca)
}

/// Whether an address only goes, through arithmetic, into comparisons.
pub fn is_only_compared(address: Value<'_>) -> bool {
    let mut seen = FxHashSet::default();
    let mut numbers = vec![address];
    while let Some(number) = numbers.pop() {
        for user in number.users() {
            match user.dialect() {
                _ if matches!(user.kind(), OpKind::ArithCmpi | OpKind::IndexCmp) => {}
                Dialect::Affine | Dialect::Arith | Dialect::Index
                    if user.only_computes() && user.result_count() > 0 =>
                {
                    numbers.extend(user.results().into_iter().filter(|&result| seen.insert(result)));
                }
                _ => return false,
            }
        }
    }
    true
}

/// Whether a type is that of a memref of unknown rank.
pub fn is_unranked(ty: Type<'_>) -> bool {
    ty.unranked_element().is_some()
}

/// The ranked memref that an unranked one is a cast of, or else the value itself.
pub fn ranked_source(mut buffer: Value<'_>) -> Value<'_> {
    while is_unranked(buffer.ty())
        && let Some(source) = buffer.producer().and_then(Op::view_source)
    {
        buffer = source;
    }
    buffer
}

/// How many of the last dimensions are known to lie in row-major order without gaps.
pub fn dense_dimensions(ty: &MemRef<'_>) -> usize {
    if ty.is_row_major() {
        return ty.shape.len();
    }
    let Some(layout) = ty.strided_layout() else { return 0 };
    let mut dense_stride = Some(1i64);
    let mut count = 0;
    for (&size, &stride) in ty.shape.iter().zip(&layout.strides).rev() {
        if size != 1 && dense_stride != Some(stride) {
            break;
        }
        dense_stride = dense_stride.filter(|_| size != DYNAMIC).and_then(|stride| stride.checked_mul(size));
        count += 1;
    }
    count
}

/// Whether a value is a memref whose elements are one run of bytes.
pub fn is_dense(buffer: Value<'_>) -> bool {
    let is_dense = |ty: MemRef<'_>| ty.strided_layout().is_some() && dense_dimensions(&ty) == ty.shape.len();
    buffer.ty().memref().is_some_and(is_dense)
}
