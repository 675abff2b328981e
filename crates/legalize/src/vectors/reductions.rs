//! Reductions and contractions of vectors.

use super::{
    masks::{mask_around, with_its_mask},
    parts::{all_positions, constant_position, extract, shape_of},
    scans::arith_op,
};
use crate::building::{broadcast, shaped_like, splat};
use warpbound_ir::{Builder, Diagnostic, Type, Value};
use warpbound_ops::{
    OpKind,
    prelude::*,
    vector::{self, CombiningKind},
};

/// Stock fills the masked-off lanes of a float maximum with a negative number next to zero, and those
/// of a minimum with a finite number, so they can win. For `index` it has no filler. This fills them
/// with a neutral value, and drops the mask.
pub fn unmask(reduction: vector::Reduction<'_>) {
    let Some(masked) = mask_around(*reduction) else { return };
    let at = Builder::before(*masked);
    let ty = reduction.dest().ty();
    let Some(neutral) = neutral_that_stock_lacks(at, reduction.kind(), ty) else { return };

    let filler = broadcast(at, neutral, reduction.vector().ty());
    let filled = at.select(masked.mask(), reduction.vector(), filler);
    // The fast-math flags are left behind, since they could forbid the infinities.
    let total = vector::Reduction::new(at, ty, filled, reduction.kind()).acc(reduction.acc()).value();
    masked.replace_with(&[total]);
}

/// Stock would reduce small floats as integers. This combines them in order, and rounds each step.
pub fn unroll(reduction: vector::Reduction<'_>) {
    let whole = with_its_mask(*reduction);
    let at = Builder::before(whole);
    let ty = reduction.dest().ty();
    let truth = |holds: bool| at.int(at.context.int(1), holds.into());

    // Not every small type has a neutral value, so the first element that counts starts the total.
    let mut total = reduction.acc().unwrap_or_else(|| total_of_nothing(at, reduction.kind(), ty));
    let mut has_started = truth(reduction.acc().is_some());
    for position in all_positions(&shape_of(reduction.vector())) {
        let position = constant_position(&position);
        let element = extract(at, reduction.vector(), &position);
        let counts = match mask_around(*reduction) {
            Some(masked) => extract(at, masked.mask(), &position),
            None => truth(true),
        };
        let combined = at.binary(arith_op(reduction.kind(), ty), total, element);
        total = at.select(counts, at.select(has_started, combined, element), total);
        has_started = at.binary(OpKind::ArithOri, has_started, counts);
    }
    whole.replace_with(&[total]);
}

/// The neutral value of a reduction of `f32`, rounded to a small float.
fn total_of_nothing<'a>(at: Builder<'a>, kind: CombiningKind, ty: Type<'a>) -> Value<'a> {
    let single = at.context.parse_type("f32");
    let number = |number| splat(at, single, number);
    let neutral = match kind {
        CombiningKind::Add => number(0),
        CombiningKind::Mul => number(1),
        _ => neutral_that_stock_lacks(at, kind, single)
            .unwrap_or_else(|| at.binary(OpKind::ArithDivf, number(0), number(0))),
    };
    at.convert(OpKind::ArithTruncf, neutral, ty)
}

/// Creates the value that leaves a reduction's total as it is, unless stock knows the right one.
fn neutral_that_stock_lacks<'a>(at: Builder<'a>, kind: CombiningKind, ty: Type<'a>) -> Option<Value<'a>> {
    use CombiningKind::*;
    let infinity = |sign| at.binary(OpKind::ArithDivf, splat(at, ty, sign), splat(at, ty, 0));
    match kind {
        Maximumf => Some(infinity(-1)),
        Minimumf => Some(infinity(1)),
        Maxnumf | Minnumf => None,
        _ if !ty.is_index() => None,
        Add | Or | Xor | Maxui => Some(at.index(0)),
        Mul => Some(at.index(1)),
        And | Minui => Some(at.index(-1)),
        Minsi => Some(at.index(i64::MAX)),
        Maxsi => Some(at.index(i64::MIN)),
    }
}

/// A contraction extends its factors to the type of its sums, but stock lowers it only if they have
/// that type already. A factor that no extension brings there is refused.
pub fn widen_factors(contraction: vector::Contract<'_>) -> Result<(), Diagnostic<'_>> {
    let at = Builder::before(with_its_mask(*contraction));
    let wide = contraction.result().ty().scalar();
    for factor in [contraction.lhs_use(), contraction.rhs_use()] {
        let ty = factor.value().ty();
        if let Some(extend) = extension(ty.scalar(), wide) {
            factor.set(at.convert(extend, factor.value(), shaped_like(ty, wide)));
        } else if ty.scalar() != wide && !ty.is_scalable() {
            let message = format!(
                "a contraction only extends its factors, and cannot convert {} to {wide}",
                ty.scalar()
            );
            return Err(contraction.error(message));
        }
    }
    Ok(())
}

/// The op that extends one scalar type to another, if that is wider and of the same sort.
fn extension(from: Type<'_>, to: Type<'_>) -> Option<OpKind> {
    if from.scalar_bits()? >= to.scalar_bits()? || to.is_index() {
        return None;
    }
    match (from.float_bits(), to.float_bits()) {
        (Some(_), Some(_)) => Some(OpKind::ArithExtf),
        (None, None) => Some(OpKind::ArithExtsi),
        _ => None,
    }
}
