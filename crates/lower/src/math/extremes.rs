//! Makes one instruction of a comparison and a choice that clamp a float, as PyTorch's ReLU is written.

use super::constant_of;
use crate::backend::Backend;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{
    OpKind,
    arith::{self, CmpFPredicate},
    prelude::*,
};
use warpbound_target::Target;

/// Rewrites those of a device module for which the chip has a minimum and maximum that keep NaNs.
pub fn select_extremes(device: Op<'_>, backend: &dyn Backend, target: Target) {
    for select in device.find_all::<arith::Select>() {
        if let Some(kind) = extreme_of(select)
            && backend.has_extremes_with_nans(select.result().ty().scalar(), target)
        {
            let extreme = Builder::before(*select).binary(kind, select.true_value(), select.false_value());
            select.replace_with(&[extreme]);
        }
    }
}

/// `x > bound or x is a NaN ? x : bound` is a maximum, unless it would order two zeros wrongly.
fn extreme_of(select: arith::Select<'_>) -> Option<OpKind> {
    let compare = select.condition().produced_by::<arith::Cmpf>()?;
    let bound = constant_of(compare.rhs()).filter(|bound| !bound.is_nan())?;
    if select.true_value() != compare.lhs() || constant_of(select.false_value())?.to_bits() != bound.to_bits()
    {
        return None;
    }
    match compare.predicate() {
        CmpFPredicate::Ugt if bound != 0.0 || bound.is_sign_positive() => Some(OpKind::ArithMaximumf),
        CmpFPredicate::Ult if bound != 0.0 || bound.is_sign_negative() => Some(OpKind::ArithMinimumf),
        _ => None,
    }
}
