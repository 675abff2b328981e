//! Converts floats of at most 8 bits from and to wider ones, with integer ops on their codes.
//!
//! No chip's own instruction is used: those saturate, and each knows only two of the formats.

use super::{
    fields::Fields,
    formats::{Format, Specials},
};
use crate::building::{compare_with, resize, select_number, shaped_like, splat, with_number};
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind::*, Predicate, arith::RoundingMode, prelude::*};

/// The `f32` that equals `value`, which is of the format `small`.
pub fn decode<'a>(at: Builder<'a>, value: Value<'a>, small: Format) -> Value<'a> {
    let single = Format::SINGLE;
    let narrow_code = at.convert(ArithBitcast, value, shaped_like(value.ty(), small.code_type(at.context)));
    let code = resize(at, narrow_code, single.code_type(at.context));
    let magnitude = with_number(at, ArithAndi, code, small.magnitude_mask());

    let mut bits = decode_finite(at, magnitude, small);
    if small.specials == Specials::Ieee {
        let is_infinite = compare_with(at, Predicate::Eq, magnitude, small.infinity());
        bits = select_number(at, is_infinite, single.infinity(), bits);
    }
    let sign = with_number(at, ArithShrui, code, small.magnitude_bits());
    let sign = with_number(at, ArithShli, sign, single.magnitude_bits());
    bits = at.binary(ArithOri, bits, sign);
    if let Some(is_nan) = is_nan(at, code, magnitude, small) {
        bits = select_number(at, is_nan, single.nan(), bits);
    }
    at.convert(ArithBitcast, bits, shaped_like(value.ty(), single.float_type(at.context)))
}

/// The bits of the `f32` that equals a finite magnitude.
fn decode_finite<'a>(at: Builder<'a>, magnitude: Value<'a>, small: Format) -> Value<'a> {
    let single = Format::SINGLE;
    let aligned = with_number(at, ArithShli, magnitude, single.fraction_bits - small.fraction_bits);
    let normal = with_number(at, ArithAddi, aligned, single.power_of_two(-small.bias));
    let has_lowest_exponent = compare_with(at, Predicate::Ult, magnitude, small.leading_one());
    if small.specials == Specials::PowersOfTwo {
        // The least of them is half of the least normal `f32`.
        return select_number(at, has_lowest_exponent, single.leading_one() / 2, normal);
    }

    // A subnormal number counts steps of the least one.
    let float_type = shaped_like(magnitude.ty(), single.float_type(at.context));
    let step_bits = splat(at, magnitude.ty(), single.power_of_two(1 - small.bias - small.fraction_bits));
    let step = at.convert(ArithBitcast, step_bits, float_type);
    let count = at.convert(ArithUitofp, magnitude, float_type);
    let subnormal = at.binary(ArithMulf, count, step);
    let subnormal_bits = at.convert(ArithBitcast, subnormal, magnitude.ty());
    at.select(has_lowest_exponent, subnormal_bits, normal)
}

/// Whether a code is a NaN, if the format has any.
fn is_nan<'a>(at: Builder<'a>, code: Value<'a>, magnitude: Value<'a>, small: Format) -> Option<Value<'a>> {
    match small.specials {
        Specials::Ieee => Some(compare_with(at, Predicate::Ugt, magnitude, small.infinity())),
        Specials::HighestIsNan | Specials::PowersOfTwo => {
            Some(compare_with(at, Predicate::Eq, magnitude, small.nan()))
        }
        Specials::MinusZeroIsNan => Some(compare_with(at, Predicate::Eq, code, small.nan())),
        Specials::AllFinite => None,
    }
}

/// Rounds an `f32` or `f64` to the format `small`, in one step.
pub fn encode<'a>(at: Builder<'a>, value: Value<'a>, small: Format, mode: RoundingMode) -> Value<'a> {
    // `round` needs every normal number of the small format to be normal in the wide one.
    let is_power = small.specials == Specials::PowersOfTwo;
    let wide = if is_power { Format::DOUBLE } else { Format::holding(value.ty()) };
    let value = at.convert(ArithExtf, value, shaped_like(value.ty(), wide.float_type(at.context)));

    let encoder = Encoder { at, wide, small, mode, fields: Fields::read(at, value, wide) };
    let unbounded = if is_power { encoder.round_to_power() } else { encoder.round(small.bias, mode) };
    let magnitude = encoder.bound(unbounded);
    let code = resize(at, encoder.add_sign(magnitude), small.code_type(at.context));
    at.convert(ArithBitcast, code, shaped_like(value.ty(), small.float_type(at.context)))
}

/// What the steps of [`encode`] share. Their integers are as wide as the wide float.
struct Encoder<'a> {
    at: Builder<'a>,
    /// The format to round from.
    wide: Format,
    /// The format to round to.
    small: Format,
    /// How to round.
    mode: RoundingMode,
    /// The value to round.
    fields: Fields<'a>,
}

impl<'a> Encoder<'a> {
    /// The magnitude's code in a format with this `bias`, if its exponent had no upper limit.
    fn round(&self, bias: i64, mode: RoundingMode) -> Value<'a> {
        let Self { at, wide, small, ref fields, .. } = *self;
        let least_normal = splat(at, fields.exponent.ty(), wide.bias - bias + 1);
        let exponent = at.binary(ArithMaxui, fields.exponent, least_normal);
        let above_least = at.binary(ArithSubi, exponent, least_normal);
        let below_least = at.binary(ArithSubi, exponent, fields.exponent);

        // This is the code, followed by the bits to drop. A carry out of its fraction raises its exponent.
        let exponent_field = with_number(at, ArithShli, above_least, wide.fraction_bits);
        let exact = at.binary(ArithAddi, exponent_field, fields.significand);

        // A subnormal result drops more bits. Once all are below a half, it makes no difference how many.
        let dropped = with_number(at, ArithAddi, below_least, wide.fraction_bits - small.fraction_bits);
        let dropped = with_number(at, ArithMinui, dropped, wide.fraction_bits + 2);
        let raised = at.binary(ArithAddi, exact, self.increment(exact, dropped, mode));
        at.binary(ArithShrui, raised, dropped)
    }

    /// What to add to `exact`, so that cutting off its `dropped` lowest bits rounds it.
    fn increment(&self, exact: Value<'a>, dropped: Value<'a>, mode: RoundingMode) -> Value<'a> {
        let at = self.at;
        let zero = splat(at, exact.ty(), 0);
        let unit = at.binary(ArithShli, splat(at, exact.ty(), 1), dropped);
        let half = || with_number(at, ArithShrui, unit, 1);
        let almost_unit = || with_number(at, ArithSubi, unit, 1);
        match mode {
            RoundingMode::ToNearestEven => {
                let kept = at.binary(ArithShrui, exact, dropped);
                let odd_bit = with_number(at, ArithAndi, kept, 1);
                let almost_half = with_number(at, ArithSubi, half(), 1);
                at.binary(ArithAddi, almost_half, odd_bit)
            }
            RoundingMode::ToNearestAway => half(),
            RoundingMode::TowardZero => zero,
            RoundingMode::Upward => at.select(self.fields.is_negative, zero, almost_unit()),
            RoundingMode::Downward => at.select(self.fields.is_negative, almost_unit(), zero),
        }
    }

    /// [`Self::round`] for a format of powers of two, whose least one stands for all below it.
    fn round_to_power(&self) -> Value<'a> {
        // The significand of each is 1, which is odd, so a tie goes up.
        let is_to_even = self.mode == RoundingMode::ToNearestEven;
        let mode = if is_to_even { RoundingMode::ToNearestAway } else { self.mode };

        // With a bias that is one higher, the format would have a zero under its least power.
        let with_zero = self.round(self.small.bias + 1, mode);
        let nonzero = with_number(self.at, ArithMaxui, with_zero, 1);
        with_number(self.at, ArithSubi, nonzero, 1)
    }

    /// Replaces a magnitude that is too large, infinite or a NaN.
    fn bound(&self, unbounded: Value<'a>) -> Value<'a> {
        let Self { at, wide, small, ref fields, .. } = *self;

        // A finite number overflows only if it is rounded away from zero.
        let infinity = splat(at, unbounded.ty(), small.infinity());
        let largest = splat(at, unbounded.ty(), small.largest());
        let limit = match self.mode {
            RoundingMode::ToNearestEven | RoundingMode::ToNearestAway => infinity,
            RoundingMode::TowardZero => largest,
            RoundingMode::Upward => at.select(fields.is_negative, largest, infinity),
            RoundingMode::Downward => at.select(fields.is_negative, infinity, largest),
        };
        let is_infinite = compare_with(at, Predicate::Eq, fields.magnitude, wide.infinity());
        let limit = at.select(is_infinite, infinity, limit);
        let bounded = at.binary(ArithMinui, unbounded, limit);

        let is_nan = compare_with(at, Predicate::Ugt, fields.magnitude, wide.infinity());
        select_number(at, is_nan, small.nan(), bounded)
    }

    /// The whole code.
    fn add_sign(&self, magnitude: Value<'a>) -> Value<'a> {
        let Self { at, small, ref fields, .. } = *self;
        let negated = match small.specials {
            // A number below zero has no code, but -0.0 is as good as 0.0.
            Specials::PowersOfTwo => {
                let is_nonzero = compare_with(at, Predicate::Ne, fields.magnitude, 0);
                select_number(at, is_nonzero, small.nan(), magnitude)
            }
            Specials::MinusZeroIsNan => {
                let is_zero = compare_with(at, Predicate::Eq, magnitude, 0);
                select_number(at, is_zero, 0, with_number(at, ArithOri, magnitude, small.sign()))
            }
            _ => with_number(at, ArithOri, magnitude, small.sign()),
        };
        at.select(fields.is_negative, negated, magnitude)
    }
}
