//! Powers with an integer exponent, by repeated squaring.

use crate::building::{Bounds, absolute, compare_with, fold, shaped_like, splat};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, Predicate, math, prelude::*};

/// The width of the exponent that the device libraries take.
const LIBRARY_EXPONENT_BITS: u32 = 32;

/// A narrower base is raised as `f32`, since its small powers have inverses that it cannot hold.
const LEAST_WORKING_BITS: u32 = 32;

/// Stock does not lower `math.ipowi` for a GPU.
pub fn expand_integer_power(power: math::Ipowi<'_>) {
    let at = Builder::before(*power);
    let base = power.lhs();
    let exponent = power.rhs();

    // A negative exponent leaves a fraction, which is cut to 0, unless the base is 1 or -1.
    let is_one = compare_with(at, Predicate::Eq, base, 1);
    let is_minus_one = compare_with(at, Predicate::Eq, base, -1);
    let is_unit = at.binary(OpKind::ArithOri, is_one, is_minus_one);
    let is_natural = compare_with(at, Predicate::Sge, exponent, 0);
    let is_whole = at.binary(OpKind::ArithOri, is_unit, is_natural);

    let raised = raise_to_magnitude(at, OpKind::ArithMuli, base, exponent);
    let zero = splat(at, base.ty(), 0);
    power.replace_with(&[at.select(is_whole, raised, zero)]);
}

/// Stock passes an exponent of any width to a library function that takes one width only.
pub fn expand_float_power(power: math::Fpowi<'_>) {
    let exponent = power.rhs();
    if exponent.ty().scalar().int_bits() == Some(LIBRARY_EXPONENT_BITS) {
        return;
    }
    let at = Builder::before(*power);
    let ty = power.lhs().ty();
    let is_narrow = ty.scalar().float_bits().is_some_and(|bits| bits < LEAST_WORKING_BITS);
    let working_type = if is_narrow { shaped_like(ty, at.context.parse_type("f32")) } else { ty };

    let base = at.convert(OpKind::ArithExtf, power.lhs(), working_type);
    let raised = raise_to_magnitude(at, OpKind::ArithMulf, base, exponent);
    let inverse = at.binary(OpKind::ArithDivf, splat(at, working_type, 1), raised);
    let is_negative = compare_with(at, Predicate::Slt, exponent, 0);
    let result = at.select(is_negative, inverse, raised);
    power.replace_with(&[at.convert(OpKind::ArithTruncf, result, ty)]);
}

/// `base` to the absolute value of `exponent`, by squaring once for each of the exponent's bits.
fn raise_to_magnitude<'a>(
    at: Builder<'a>,
    multiply: OpKind,
    base: Value<'a>,
    exponent: Value<'a>,
) -> Value<'a> {
    let magnitude = absolute(at, exponent);
    let one = splat(at, exponent.ty(), 1);
    let empty_product = splat(at, base.ty(), 1);
    let bits = exponent.ty().scalar().int_bits().unwrap_or(i64::BITS);
    let each_bit = Bounds { lower: at.index(0), upper: at.index(bits.into()), step: at.index(1) };

    let initial = [empty_product, base, magnitude];
    let [product, ..] = fold(at, each_bit, initial, |at, _, [product, square, bits_left]| {
        let low_bit = at.binary(OpKind::ArithAndi, bits_left, one);
        let is_set = compare_with(at, Predicate::Ne, low_bit, 0);
        let with_square = at.binary(multiply, product, square);
        let product = at.select(is_set, with_square, product);
        let square = at.binary(multiply, square, square);
        let bits_left = at.binary(OpKind::ArithShrui, bits_left, one);
        [product, square, bits_left]
    });
    product
}
