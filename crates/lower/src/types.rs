//! The types of the LLVM dialect, and which of them builtin types become.

use warpbound_analysis::nvgpu_types::TensorMapType;
use warpbound_indices::is_llvm_scalar;
use warpbound_ir::{Context, Shaped, Type};
use warpbound_ops::{Dialect, Space};

/// The address space of a pointer that may point anywhere.
pub const GENERIC_SPACE: u32 = Space::Generic.number().unwrap();

/// The address space of a block's shared memory.
pub const SHARED_SPACE: u32 = Space::Workgroup.number().unwrap();

/// Whether the LLVM dialect takes a builtin type as it is.
pub fn is_llvm_value(ty: Type<'_>) -> bool {
    match ty.vector() {
        Some(vector) => vector.shape.len() == 1 && is_llvm_scalar(vector.element),
        None => is_llvm_scalar(ty),
    }
}

/// Whether a type is `index`, or one that the LLVM dialect takes as it is.
pub fn is_plain(ty: Type<'_>) -> bool {
    ty.is_index() || is_llvm_value(ty)
}

/// The type that stock's conversion gives a value that is not a memref.
pub fn llvm_type(ty: Type<'_>) -> Option<Type<'_>> {
    if is_llvm_value(ty) || ty.dialect_name() == Dialect::Llvm.name() {
        Some(ty)
    } else if TensorMapType::of(ty).is_some() {
        Some(ty.context().pointer(GENERIC_SPACE))
    } else if let Some(bits) = ty.scalar_bits() {
        Some(ty.context().int(bits))
    } else if let Some(vector) = ty.vector() {
        arrays_of_rows(&vector)
    } else {
        let part = ty.complex_part()?;
        Some(struct_of(ty.context(), &[part, part]))
    }
}

/// LLVM's vectors have one dimension, so the outer ones become arrays.
fn arrays_of_rows<'a>(vector: &Shaped<'a>) -> Option<Type<'a>> {
    let (&row_length, outer) = vector.shape.split_last().unwrap_or((&1, &[]));
    let mut ty = llvm_type(vector.element)?.vector_of(&[row_length]);
    for &length in outer.iter().rev() {
        ty = array_of(ty, length as u64);
    }
    Some(ty)
}

/// An LLVM array.
pub fn array_of(element: Type<'_>, length: u64) -> Type<'_> {
    element.context().parse_type(&format!("!llvm.array<{length} x {element}>"))
}

/// An LLVM struct.
pub fn struct_of<'a>(context: Context<'a>, fields: &[Type<'a>]) -> Type<'a> {
    let fields: Vec<_> = fields.iter().map(Type::to_string).collect();
    context.parse_type(&format!("!llvm.struct<({})>", fields.join(", ")))
}

/// Whether the elements of a type are such as `ui8`.
pub fn is_unsigned(ty: Type<'_>) -> bool {
    ty.scalar().to_string().starts_with("ui")
}

/// How many elements a vector has. A scalar has one.
pub fn length_of(ty: Type<'_>) -> i64 {
    ty.vector().map_or(1, |vector| vector.shape.iter().product())
}

/// A scalar or vector type, with signless integers for any that have a sign.
pub fn without_sign(ty: Type<'_>) -> Type<'_> {
    let Some(bits) = ty.scalar().int_bits() else { return ty };
    let signless = ty.context().int(bits);
    ty.vector().map_or(signless, |vector| signless.vector_of(&vector.shape))
}
