//! Where a memref lays its elements out otherwise than LLVM lays out a vector.

use warpbound_ir::{MemRef, Type};

/// A vector packs its elements bit by bit, but a memref rounds each up to a power of two bytes.
pub fn is_padded(element: Type<'_>) -> bool {
    element.scalar_bits().is_some_and(|bits| bits < u8::BITS || !bits.is_power_of_two())
}

/// Whether the innermost stride may be another than 1.
pub fn is_strided(memref: &MemRef<'_>) -> bool {
    memref.strided_layout().is_some_and(|layout| layout.strides.last().is_some_and(|&stride| stride != 1))
}
