//! Takes an `f32` or `f64` apart, with integer ops.

use super::formats::Format;
use crate::building::{compare_with, shaped_like, with_number};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind::*, Predicate, prelude::*};

/// A finite float is `significand * 2^(exponent - bias - fraction_bits)`, with its sign. The integers
/// are as wide as the float.
pub struct Fields<'a> {
    /// Whether the sign is set.
    pub is_negative: Value<'a>,
    /// All bits below the sign.
    pub magnitude: Value<'a>,
    /// With its bias. That of a subnormal number is 1.
    pub exponent: Value<'a>,
    /// The fraction, under the leading one of a normal number.
    pub significand: Value<'a>,
}

impl<'a> Fields<'a> {
    /// Creates the ops that read `value`, which is of this `format` or a vector of it.
    pub fn read(at: Builder<'a>, value: Value<'a>, format: Format) -> Self {
        let bits = at.convert(ArithBitcast, value, shaped_like(value.ty(), format.code_type(at.context)));
        let is_negative = compare_with(at, Predicate::Slt, bits, 0);
        let magnitude = with_number(at, ArithAndi, bits, format.magnitude_mask());
        let written_exponent = with_number(at, ArithShrui, magnitude, format.fraction_bits);
        let exponent = with_number(at, ArithMaxui, written_exponent, 1);

        let fraction = with_number(at, ArithAndi, magnitude, format.leading_one() - 1);
        let is_normal = compare_with(at, Predicate::Ne, written_exponent, 0);
        let with_leading_one = with_number(at, ArithOri, fraction, format.leading_one());
        let significand = at.select(is_normal, with_leading_one, fraction);
        Self { is_negative, magnitude, exponent, significand }
    }
}
