//! Ops that stock lowers to one access of a whole vector. That is wrong if the memref lays its
//! elements out otherwise than LLVM lays out the vector.

use warpbound_ir::{DYNAMIC, Diagnostic, MemRef, Op, Shaped};
use warpbound_ops::{Dialect, OpKind, prelude::*, vector};

/// Refuses `op` once for each way in which its memref and its vector differ in layout.
pub fn refuse_other_layouts<'a>(op: Op<'a>, errors: &mut Vec<Diagnostic<'a>>) {
    let kind = op.kind();
    if kind.dialect() == Dialect::Vector && !matches!(kind, OpKind::VectorGather | OpKind::VectorScatter) {
        errors.extend(check_packing(op).err());
    }
    if ignores_innermost_stride(kind) {
        errors.extend(check_innermost_stride(op).err());
    }
    if let Some(cast) = op.cast::<vector::TypeCast>() {
        errors.extend(check_row_padding(cast).err());
    }
}

/// A vector packs its elements bit by bit, but a memref rounds each up to a power of two bytes.
fn check_packing(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(MemRef { element, .. }) = accessed_memref(op) else { return Ok(()) };
    let leaves_gaps = element.scalar_bits().is_some_and(|bits| bits < u8::BITS || !bits.is_power_of_two());
    if leaves_gaps && vectors_with_long_rows(op).any(|vector| vector.element == element) {
        return Err(op.error(format!(
            "a vector of {element} is packed, but a memref of it is not: use a whole number of bytes"
        )));
    }
    Ok(())
}

/// The verifier checks the stride of a plain `vector.load` or `vector.store`, but not of these.
fn ignores_innermost_stride(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, VectorMaskedload | VectorMaskedstore | VectorExpandload | VectorCompressstore)
        || matches!(kind, AffineVectorLoad | AffineVectorStore)
}

/// The elements of a vector's row lie side by side, so the memref's must too.
fn check_innermost_stride(op: Op<'_>) -> Result<(), Diagnostic<'_>> {
    if vectors_with_long_rows(op).next().is_none() {
        return Ok(());
    }
    let Some(layout) = accessed_memref(op).and_then(|memref| memref.strided_layout()) else { return Ok(()) };
    let stride = match layout.strides.last() {
        None | Some(1) => return Ok(()),
        Some(&DYNAMIC) => "not known".to_owned(),
        Some(stride) => stride.to_string(),
    };
    Err(op
        .error(format!("the innermost stride is {stride}, but {} needs 1: use a vector transfer", op.name())))
}

/// A vector pads each row to a power of two, but a memref of scalars has no gaps between its rows.
fn check_row_padding(cast: vector::TypeCast<'_>) -> Result<(), Diagnostic<'_>> {
    let Some(source) = cast.memref().ty().memref() else { return Ok(()) };
    let Some((&length, outer_sizes)) = source.shape.split_last() else { return Ok(()) };
    let holds_scalars = source.element.vector().is_none();
    let is_padded = length.count_ones() > 1;
    let has_several_rows = outer_sizes.iter().any(|&size| size > 1);
    if holds_scalars && is_padded && has_several_rows {
        return Err(cast.error(format!(
            "a vector pads its rows of {length} elements, but this memref does not: use a vector transfer"
        )));
    }
    Ok(())
}

fn accessed_memref(op: Op<'_>) -> Option<MemRef<'_>> {
    op.operands().into_iter().find_map(|operand| operand.ty().memref())
}

/// The types of those operands and results that are vectors with more than one element in a row.
/// For a single element, layout makes no difference.
fn vectors_with_long_rows(op: Op<'_>) -> impl Iterator<Item = Shaped<'_>> {
    let values = op.operands().into_iter().chain(op.results());
    let vectors = values.filter_map(|value| value.ty().vector());
    vectors.filter(|vector| vector.shape.last().is_some_and(|&length| length > 1))
}
