//! Divides a float of few bits by a constant in two instructions, where an exact division takes about ten.
//!
//! `x / c` becomes `x * leading + x * rest`, with the reciprocal of `c` in two parts. That is not always rounded
//! correctly, but an `f32` that was an `f16` or a byte has few significands, so all of them are tried first.

use super::{constant_of, flags_of, float_constant};
use std::ops::RangeInclusive;
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{
    OpKind,
    arith::{self, FastMathFlags},
    prelude::*,
};

/// Every `f16` and every byte is zero, or one of these times a power of two and a sign.
const SIGNIFICANDS: RangeInclusive<u16> = 1024..=2047;

/// Within these, no product overflows or is denormal, so the power of two changes no rounding.
const DIVISORS: RangeInclusive<f32> = 1e-12..=1e12;

/// Rewrites those of a device module, unless their flags let LLVM do better still.
pub fn divide_by_constants(device: Op<'_>) {
    for division in device.find_all::<arith::Divf>() {
        let x = division.lhs();
        let may_multiply = flags_of(*division).is_some_and(|flags| flags.contains(FastMathFlags::ARCP));
        if !may_multiply
            && has_few_bits(x)
            && let Some(reciprocal) =
                constant_of(division.rhs()).and_then(|divisor| Reciprocal::of(divisor as f32))
        {
            let at = Builder::before(*division);
            let number = |number: f32| float_constant(at, x.ty(), number.into());
            let rest = at.binary(OpKind::ArithMulf, x, number(reciprocal.rest));
            let operands = [x, number(reciprocal.leading), rest];
            division.replace_with(&[at.of_kind(OpKind::MathFma, &operands).value(x.ty())]);
        }
    }
}

fn has_few_bits(x: Value<'_>) -> bool {
    let Some(conversion) = x.producer().filter(|_| x.ty().scalar().float_bits() == Some(32)) else {
        return false;
    };
    let source = || conversion.operand(0).ty().scalar();
    match conversion.kind() {
        OpKind::ArithExtf => source() == conversion.context().parse_type("f16"),
        OpKind::ArithSitofp | OpKind::ArithUitofp => source().int_bits() <= Some(u8::BITS),
        _ => false,
    }
}

/// Both parts have one sign, so that infinities and zeros keep theirs.
struct Reciprocal {
    leading: f32,
    rest: f32,
}

impl Reciprocal {
    /// `None` for a power of two, which LLVM handles, and unless every quotient comes out right.
    fn of(divisor: f32) -> Option<Self> {
        let exact = f64::from(divisor).recip();
        let nearest = exact as f32;
        let is_too_large = f64::from(nearest).abs() > exact.abs();
        let leading = f32::from_bits(nearest.to_bits().wrapping_sub(is_too_large.into()));
        let rest = (exact - f64::from(leading)) as f32;
        let is_right = |x: f32| x.mul_add(leading, x * rest) == x / divisor;
        let suits = DIVISORS.contains(&divisor.abs()) && rest != 0.0;
        (suits && SIGNIFICANDS.map(f32::from).all(is_right)).then_some(Self { leading, rest })
    }
}
