//! Reductions and contractions of vectors.

use super::masks::{mask_around, with_its_mask};
use crate::building::{broadcast, shaped_like, splat};
use warpbound_ir::{Builder, Type, Value};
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
/// that type already.
pub fn widen_factors(contraction: vector::Contract<'_>) {
    let at = Builder::before(with_its_mask(*contraction));
    let wide = contraction.result().ty().scalar();
    for factor in [contraction.lhs_use(), contraction.rhs_use()] {
        let ty = factor.value().ty();
        if let Some(extend) = extension(ty.scalar(), wide) {
            factor.set(at.convert(extend, factor.value(), shaped_like(ty, wide)));
        }
    }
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
