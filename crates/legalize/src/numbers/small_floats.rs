//! Ops on floats of at most 8 bits. LLVM has no such types, so stock only moves them about.

use super::{
    codes::{decode, encode},
    formats::Format,
    rounding::round_as_asked,
};
use crate::building::shaped_like;
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{
    Dialect, OpKind,
    arith::{self, RoundingMode},
    prelude::*,
};

/// Rewrites an `arith` or `math` op that computes with small floats. Gives whether the op is gone.
/// If it is not, it now computes with wider floats, between conversions.
pub fn widen_small_floats(op: Op<'_>) -> bool {
    use OpKind::*;
    let kind = op.kind();
    let computes = matches!(kind.dialect(), Dialect::Arith | Dialect::Math);
    let only_moves = matches!(kind, ArithBitcast | ArithConstant | ArithSelect);
    let has_own_rewrite = matches!(kind, ArithSitofp | ArithUitofp | MathIsinf | MathIsnormal);
    if !computes || only_moves || has_own_rewrite {
        return false;
    }
    if let Some(extension) = op.cast::<arith::ScalingExtf>() {
        scale_up(extension);
        return true;
    }
    if let Some(truncation) = op.cast::<arith::ScalingTruncf>() {
        scale_down(truncation);
        return true;
    }
    if !is_small_float(op.operand(0)) && !is_small_float(op.result(0)) {
        return false;
    }
    if !matches!(kind, ArithExtf | ArithTruncf) {
        compute_wider(op);
        return false;
    }
    let mode = op.cast::<arith::Truncf>().and_then(arith::Truncf::roundingmode);
    op.replace_with(&[convert_float(Builder::before(op), op.operand(0), op.result(0).ty(), mode)]);
    true
}

/// An op of two operands, for a rewrite that runs too late for [`widen_small_floats`].
pub fn compute<'a>(at: Builder<'a>, kind: OpKind, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    if !is_small_float(left) {
        return at.binary(kind, left, right);
    }
    let wide = shaped_like(left.ty(), Format::SINGLE.float_type(at.context));
    let result = at.binary(kind, convert_float(at, left, wide, None), convert_float(at, right, wide, None));
    convert_float(at, result, left.ty(), None)
}

/// Converts a float of any type to any other, with at most one rounding. That is to the nearest,
/// unless the result is small and there is a `mode`.
pub fn convert_float<'a>(
    at: Builder<'a>,
    value: Value<'a>,
    ty: Type<'a>,
    mode: Option<RoundingMode>,
) -> Value<'a> {
    if value.ty() == ty {
        return value;
    }
    let exact = match Format::of_small(value.ty()) {
        Some(small) => decode(at, value, small),
        None => {
            let wide = Format::holding(value.ty()).float_type(at.context);
            at.convert(OpKind::ArithExtf, value, shaped_like(ty, wide))
        }
    };
    match Format::of_small(ty) {
        Some(small) => encode(at, exact, small, mode.unwrap_or(RoundingMode::ToNearestEven)),
        None if ty.scalar().float_bits() > exact.ty().scalar().float_bits() => {
            at.convert(OpKind::ArithExtf, exact, ty)
        }
        None => at.convert(OpKind::ArithTruncf, exact, ty),
    }
}

/// Makes an op take and give wide floats. Those have more than twice the digits, so a sum, product,
/// quotient or root that is rounded twice is still the nearest.
fn compute_wider(op: Op<'_>) {
    // A fused product and sum has no such guarantee, but is exact in `f64`.
    let is_fused = op.kind() == OpKind::MathFma;
    let wide = if is_fused { Format::DOUBLE } else { Format::SINGLE }.float_type(op.context());

    for (position, operand) in op.operands().into_iter().enumerate() {
        if is_small_float(operand) {
            let widened = convert_float(Builder::before(op), operand, shaped_like(operand.ty(), wide), None);
            op.set_operand(position, widened);
        }
    }
    for result in op.results().into_iter().filter(|&result| is_small_float(result)) {
        let small_type = result.ty();
        let uses = result.uses();
        result.set_type(shaped_like(small_type, wide));
        let rounded = convert_float(Builder::after(op), result, small_type, None);
        uses.into_iter().for_each(|each| each.set(rounded));
    }
}

/// Multiplies in the result's type, as the op's description does.
fn scale_up(op: arith::ScalingExtf<'_>) {
    let at = Builder::before(*op);
    let ty = op.out().ty();
    let value = convert_float(at, op.in_(), ty, None);
    op.replace_with(&[compute(at, OpKind::ArithMulf, value, scale_as(at, op.scale(), ty))]);
}

/// Divides in the operand's type, as the op's description does.
fn scale_down(op: arith::ScalingTruncf<'_>) {
    let at = Builder::before(*op);
    let quotient = compute(at, OpKind::ArithDivf, op.in_(), scale_as(at, op.scale(), op.in_().ty()));
    let truncation = arith::Truncf::new(at, op.out().ty(), quotient).roundingmode(op.roundingmode()).build();
    op.replace_with(&[truncation.out()]);
    if !widen_small_floats(*truncation) {
        round_as_asked(truncation);
    }
}

/// Rounds a scale to a power of two, as the ops' descriptions do, and converts that to `ty`.
fn scale_as<'a>(at: Builder<'a>, scale: Value<'a>, ty: Type<'a>) -> Value<'a> {
    let powers = shaped_like(scale.ty(), at.context.parse_type("f8E8M0FNU"));
    convert_float(at, convert_float(at, scale, powers, None), ty, None)
}

/// Whether this is a float of at most 8 bits, or a vector of those.
pub fn is_small_float(value: Value<'_>) -> bool {
    Format::of_small(value.ty()).is_some()
}
