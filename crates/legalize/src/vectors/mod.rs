//! Vector ops that stock's passes get wrong, crash on or leave, in terms of those that they lower.

mod positions;
mod transfers;

use crate::numbers::{shaped, splat};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::prelude::*;

/// Must come before any stock pass.
pub fn mend(root: Op<'_>) {
    for op in root.find(|op| op.old_dialect() == "vector") {
        _ = match op.name() {
            "vector.reduction" => unmask_reduction(op),
            "vector.contract" => widen_factors(op),
            "vector.shuffle" => define_rows(op),
            "vector.extract" | "vector.insert" => positions::choose_rows(op),
            "vector.transfer_read" | "vector.transfer_write" => transfers::split(op),
            _ => None,
        };
    }
}

/// The `vector.mask` around an op.
fn masking(op: Op<'_>) -> Option<Op<'_>> {
    op.parent().filter(|parent| parent.name() == "vector.mask")
}

fn broadcast<'a>(at: Builder<'a>, value: Value<'a>, like: Type<'a>) -> Value<'a> {
    at.old_cast("vector.broadcast", value, shaped(like, value.ty()))
}

/// Stock fills the masked-off lanes of a float maximum with a negative number next to zero, and of a
/// minimum with a finite one. It has no filler for `index`.
fn unmask_reduction(op: Op<'_>) -> Option<()> {
    let (mask, ty) = (masking(op)?, op.result(0).ty());
    let at = Builder::before(mask);
    let infinity = |sign| at.old_binary("arith.divf", splat(at, ty, sign), splat(at, ty, 0));
    let neutral = match &*op.attr("kind")?.old_keyword() {
        "maximumf" => infinity(-1),
        "minimumf" => infinity(1),
        _ if !ty.is_index() => return None,
        "mul" => at.index(1),
        "and" | "minui" => at.index(-1),
        "minsi" => at.index(i64::MAX),
        "maxsi" => at.index(i64::MIN),
        _ => at.index(0),
    };
    let mut operands = op.operands();
    operands[0] = at.select(mask.operand(0), operands[0], broadcast(at, neutral, operands[0].ty()));
    // Its fast-math flags could forbid the infinities.
    mask.replace_with(&[at.op(op.name(), &operands).optional("kind", op.attr("kind")).value(ty)]);
    Some(())
}

/// A contraction extends its factors to the type of its sums, but stock lowers only one of one type.
fn widen_factors(op: Op<'_>) -> Option<()> {
    let (at, wide) = (Builder::before(masking(op).unwrap_or(op)), op.result(0).ty().scalar());
    for position in 0..2 {
        let (factor, narrow) = (op.operand(position), op.operand(position).ty().scalar());
        let name = match (narrow.float_bits(), wide.float_bits()) {
            (Some(from), Some(to)) if from < to => "arith.extf",
            (None, None) if narrow.int_bits() < wide.int_bits() && !wide.is_index() => "arith.extsi",
            _ => continue,
        };
        op.set_operand(position, at.old_cast(name, factor, shaped(factor.ty(), wide)));
    }
    Some(())
}

/// Stock crashes on a row that is left as poison, which may as well be the first.
fn define_rows(shuffle: Op<'_>) -> Option<()> {
    let rows = shuffle.ints("mask").filter(|rows| rows.contains(&-1))?;
    if shuffle.result(0).ty().old_vector()?.0.len() > 1 || shuffle.operand(0).ty() != shuffle.operand(1).ty()
    {
        let rows: Vec<_> = rows.into_iter().map(|row| row.max(0)).collect();
        shuffle.set_attr("mask", shuffle.context().i64s(&rows));
    }
    Some(())
}
