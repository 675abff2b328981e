//! The exponential of an `f32` in eight instructions. It is as exact as the vendors' libraries, which take more.
//!
//! e^x is 2^n * 2^f, where `n` is `x * log2(e)` rounded to an integer within the exponents of normal floats,
//! and `f` is the rest. The chip's instruction gives 2^f, and the product overflows or is denormal where e^x is.

use super::{Basic, float_constant};
use crate::backend::Backend;
use std::f64::consts::LOG2_E;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, prelude::*};
use warpbound_target::Target;

/// `n` lies between this and its negation.
const GREATEST_POWER: f64 = 126.0;
const EXPONENT_BIAS: f64 = 127.0;
const FRACTION_BITS: i64 = 23;

/// The floats near this are the integers, and its low bits are zero.
const AMONG_INTEGERS: f64 = (3 << (FRACTION_BITS - 1)) as f64;

/// e^x.
pub fn exponential<'a>(at: Builder<'a>, x: Value<'a>, backend: &dyn Backend, target: Target) -> Value<'a> {
    let number = |number| float_constant(at, x.ty(), number);
    let fma = |operands: [Value<'a>; 3]| at.of_kind(OpKind::MathFma, &operands).value(x.ty());

    // Saturating is free, and clamps `n`. This goes from 0 for its least value to 1 for its greatest.
    let span = 2.0 * GREATEST_POWER;
    let place = backend.saturated_fma(at, [x, number(LOG2_E / span), number(0.5)]);
    // This rounds, and leaves the biased exponent of 2^n in the low bits.
    let at_zero = AMONG_INTEGERS + EXPONENT_BIAS;
    let biased = fma([place, number(span), number(at_zero - GREATEST_POWER)]);
    let minus_n = at.binary(OpKind::ArithSubf, number(at_zero), biased);

    // One float does not hold enough of log2(e).
    let leading = f64::from(LOG2_E as f32);
    let coarse = fma([x, number(leading), minus_n]);
    let f = fma([x, number(LOG2_E - leading), coarse]);

    let bits = at.convert(OpKind::ArithBitcast, biased, at.context.int(u32::BITS));
    let exponent = at.with_constant(OpKind::ArithShli, bits, FRACTION_BITS);
    let two_to_n = at.convert(OpKind::ArithBitcast, exponent, x.ty());
    at.binary(OpKind::ArithMulf, backend.approximate(at, Basic::Exp2, f, target), two_to_n)
}
