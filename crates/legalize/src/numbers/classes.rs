//! Tests of what sort of number a float is, which stock does not lower for a CPU.

use super::{
    formats::{Format, Specials},
    small_floats::convert_float,
};
use crate::building::{compare_with, shaped_like, with_number};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, math, prelude::*};

/// Compares the magnitude's bits with those of infinity.
pub fn expand_is_infinite(test: math::Isinf<'_>) {
    let at = Builder::before(*test);
    let wide = Format::holding(test.operand().ty());
    let magnitude = magnitude_bits(at, test.operand(), wide);
    test.replace_with(&[compare_with(at, Predicate::Eq, magnitude, wide.infinity())]);
}

/// Compares the magnitude's bits with those of the type's least normal number, and of infinity.
pub fn expand_is_normal(test: math::Isnormal<'_>) {
    let Some(format) = Format::of(test.operand().ty()) else { return };
    let at = Builder::before(*test);
    let wide = Format::holding(test.operand().ty());
    let magnitude = magnitude_bits(at, test.operand(), wide);
    let has_subnormals = format.specials != Specials::PowersOfTwo;
    let least_normal = if has_subnormals { wide.power_of_two(1 - format.bias) } else { 0 };
    let is_large_enough = compare_with(at, Predicate::Uge, magnitude, least_normal);
    let is_finite = compare_with(at, Predicate::Ult, magnitude, wide.infinity());
    test.replace_with(&[at.binary(OpKind::ArithAndi, is_large_enough, is_finite)]);
}

/// The bits below the sign, once `value` is extended to the format `wide`.
fn magnitude_bits<'a>(at: Builder<'a>, value: Value<'a>, wide: Format) -> Value<'a> {
    let extended = convert_float(at, value, shaped_like(value.ty(), wide.float_type(at.context)), None);
    let bits =
        at.convert(OpKind::ArithBitcast, extended, shaped_like(value.ty(), wide.code_type(at.context)));
    with_number(at, OpKind::ArithAndi, bits, wide.magnitude_mask())
}
