//! The range of a value.

use melior::ir::{self, TypeLike, ValueLike};
use std::ops::RangeInclusive;
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{Op, Value, capture, inspect_value};
use warpbound_ops::prelude::*;

/// The values that an integer or index of up to 64 bits can have, read as signed. It knows loop
/// bounds, id ops, launch sizes and `llvm.intr.assume`, and analyses the enclosing function,
/// which may be unfinished. A value that is in none yet, such as in a body that
/// [`Forall::build`](crate::forall::Forall::build) is still making, or in one with an invalid op,
/// has the range of its type.
///
/// ```
/// use warpbound::melior::ir::{BlockLike, RegionLike, operation::OperationLike};
/// let context = warpbound::context();
/// let module = warpbound::parse(&context, "
///     func.func @f() -> index {
///       %t = gpu.thread_id x upper_bound 64
///       %i = affine.apply affine_map<(d0) -> (d0 * 4 - 1)>(%t)
///       return %i : index
///     }", "f.mlir")?;
/// let function = module.body().first_operation().unwrap();
/// let returned = function.region(0)?.first_block().unwrap().terminator().unwrap().operand(0)?;
/// assert_eq!(warpbound::range_of(returned), Some(-1..=251));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn range_of(value: ir::Value<'_, '_>) -> Option<RangeInclusive<i64>> {
    // What the verifier says of unfinished code is no concern of the caller's handlers.
    capture(value.r#type().context(), || inspect_value(value, analyse)).result
}

fn analyse(value: Value<'_>) -> Option<RangeInclusive<i64>> {
    if !Facts::covers(value) {
        return None;
    }
    let holders = holders_of(value);
    let mut facts = match holders.last() {
        Some(&outermost) if can_be_analysed(&holders) => Facts::of(outermost),
        _ => Facts::default(),
    };
    let range = facts.range(value);
    Some(range.lo as i64..=range.hi as i64)
}

/// The ops around a value, innermost first, as far as its function.
fn holders_of(value: Value<'_>) -> Vec<Op<'_>> {
    let mut holders = Vec::new();
    let mut next = value.block().and_then(|block| block.parent());
    while let Some(holder) = next {
        holders.push(holder);
        if holder.is_function() {
            break;
        }
        next = holder.parent();
    }
    holders
}

/// The holders may be unfinished, so they are not verified. Every other op in them is.
fn can_be_analysed(holders: &[Op<'_>]) -> bool {
    let mut inside = holders.iter().flat_map(|holder| holder.blocks()).flat_map(|block| block.ops());
    !holders.iter().any(|holder| holder.lacks_operand())
        && inside.all(|op| holders.contains(&op) || op.is_valid())
}
