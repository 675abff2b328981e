//! The error function of an `f32` in 18 instructions and no branch. It is as exact as the vendors' libraries.
//!
//! Each polynomial is a minimax fit, whose coefficients were rounded to `f32` one at a time, lowest first.

use super::{Basic, float_constant};
use crate::backend::Backend;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{
    OpKind,
    arith::{self, CmpFPredicate},
    prelude::*,
};
use warpbound_target::Target;

/// `erf(x) / x - 1` in powers of `x * x`, for `|x|` below 1.
const NEAR_ZERO: [f32; 6] = [0.12837912, -0.37612325, 0.11280175, -0.026711226, 0.0049174787, -0.0005631182];

/// `log2(1 - erf(x))` in powers of `x`, from 1 to 4. Beyond, it falls for ever, and the result is 1.
const FAR_FROM_ZERO: [f32; 6] =
    [-0.0038535877, -1.6121259, -0.9442241, -0.12787454, 0.021321079, -0.0016597982];

/// erf(x).
pub fn error_function<'a>(at: Builder<'a>, x: Value<'a>, backend: &dyn Backend, target: Target) -> Value<'a> {
    let number = |number: f32| float_constant(at, x.ty(), number.into());
    let fma = |operands: [Value<'a>; 3]| at.of_kind(OpKind::MathFma, &operands).value(x.ty());
    let polynomial = |[lower @ .., highest]: [f32; 6], of| {
        lower.into_iter().rfold(number(highest), |sum, coefficient| fma([sum, of, number(coefficient)]))
    };

    let square = at.binary(OpKind::ArithMulf, x, x);
    let near = fma([polynomial(NEAR_ZERO, square), x, x]);

    let magnitude = at.of_kind(OpKind::MathAbsf, &[x]).value(x.ty());
    let complement = backend.approximate(at, Basic::Exp2, polynomial(FAR_FROM_ZERO, magnitude), target);
    let far = at.binary(OpKind::MathCopysign, at.binary(OpKind::ArithSubf, number(1.0), complement), x);

    let is_near = arith::Cmpf::new(at, at.context.int(1), magnitude, number(1.0), CmpFPredicate::Olt).value();
    at.select(is_near, near, far)
}
