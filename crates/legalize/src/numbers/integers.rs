//! Conversions between integers and floats that LLVM lacks or rounds twice.
//!
//! For an integer above 64 bits it calls a run-time library, which no GPU has. To `bf16` it converts
//! by way of `f32`.

use super::{fields::Fields, formats::Format, small_floats::convert_float};
use crate::building::{absolute, compare_integers, compare_with, resize, shaped_like, splat, with_number};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind::*, Predicate, arith, math, prelude::*};

/// The widest integer that every back end converts.
const NATIVE_BITS: u32 = 64;

/// The widest integer that is always exact as an `f32`.
const SINGLE_DIGITS: u32 = f32::MANTISSA_DIGITS;

/// Rewrites an `arith.sitofp` or `arith.uitofp`.
pub fn integer_to_float(op: Op<'_>) {
    let integer = op.operand(0);
    let ty = op.result(0).ty();
    let Some(bits) = integer.ty().scalar().int_bits() else { return };
    let is_native = bits <= NATIVE_BITS && Format::of_small(ty).is_none();
    if is_native && !(bits > SINGLE_DIGITS && Format::of(ty) == Some(Format::BFLOAT)) {
        return;
    }

    // A narrower result is rounded from an `f32`, so the conversion to that must be exact.
    let at = Builder::before(op);
    let is_narrow = ty.scalar().float_bits() < Some(u32::BITS);
    let digits = if is_narrow { SINGLE_DIGITS } else { NATIVE_BITS };
    let format = Format::holding(ty);
    let wide = if bits <= digits {
        at.convert(op.kind(), integer, shaped_like(ty, format.float_type(at.context)))
    } else if op.is::<arith::Uitofp>() {
        convert_leading_digits(at, integer, digits, format)
    } else {
        let magnitude = convert_leading_digits(at, absolute(at, integer), digits, format);
        let is_negative = compare_with(at, Predicate::Slt, integer, 0);
        at.select(is_negative, arith::Negf::new(at, magnitude).value(), magnitude)
    };
    op.replace_with(&[convert_float(at, wide, ty, None)]);
}

/// Converts an unsigned integer of more bits than `digits`, of which it keeps only the leading ones.
/// The last of those is set if any after it was, which is all that rounding needs to know of them.
fn convert_leading_digits<'a>(at: Builder<'a>, integer: Value<'a>, digits: u32, format: Format) -> Value<'a> {
    let bits = integer.ty().scalar().int_bits().unwrap_or(digits);
    let most_dropped = splat(at, integer.ty(), (bits - digits).into());
    let leading_zeros = math::Ctlz::new(at, integer).value();
    let spared = at.binary(ArithMinui, leading_zeros, most_dropped);
    let dropped = at.binary(ArithSubi, most_dropped, spared);

    let leading = at.binary(ArithShrui, integer, dropped);
    let restored = at.binary(ArithShli, leading, dropped);
    let is_inexact = compare_integers(at, Predicate::Ne, restored, integer);
    let kept_type = at.context.int(digits.next_power_of_two());
    let kept = at.binary(ArithOri, resize(at, leading, kept_type), resize(at, is_inexact, kept_type));

    // The largest power of two already takes so many digits to infinity.
    let float_type = shaped_like(integer.ty(), format.float_type(at.context));
    let exponent = resize(at, dropped, format.code_type(at.context));
    let exponent = with_number(at, ArithMinui, exponent, format.bias);
    let exponent = with_number(at, ArithAddi, exponent, format.bias);
    let scale_bits = with_number(at, ArithShli, exponent, format.fraction_bits);
    let scale = at.convert(ArithBitcast, scale_bits, float_type);
    at.binary(ArithMulf, at.convert(ArithUitofp, kept, float_type), scale)
}

/// Rewrites an `arith.fptosi` or `arith.fptoui`. They differ only where one of them gives poison.
pub fn float_to_integer(op: Op<'_>) {
    let ty = op.result(0).ty();
    let Some(bits) = ty.scalar().int_bits().filter(|&bits| bits > NATIVE_BITS) else { return };
    let at = Builder::before(op);
    let format = Format::holding(op.operand(0).ty());
    let float = convert_float(at, op.operand(0), shaped_like(ty, format.float_type(at.context)), None);
    let fields = Fields::read(at, float, format);

    // At this exponent the significand is the integer. Below, it loses its fraction; above, it gains zeros.
    let whole_exponent = splat(at, fields.exponent.ty(), format.bias + format.fraction_bits);
    let higher = at.binary(ArithMaxui, fields.exponent, whole_exponent);
    let lost = at.binary(ArithSubi, higher, fields.exponent);
    let lost = with_number(at, ArithMinui, lost, format.fraction_bits + 1);
    let gained = at.binary(ArithSubi, higher, whole_exponent);
    let gained = with_number(at, ArithMinui, gained, (bits - 1).into());

    let whole = at.binary(ArithShrui, fields.significand, lost);
    let magnitude = at.binary(ArithShli, resize(at, whole, ty.scalar()), resize(at, gained, ty.scalar()));
    let negated = at.binary(ArithSubi, splat(at, ty, 0), magnitude);
    op.replace_with(&[at.select(fields.is_negative, negated, magnitude)]);
}
