//! The range of a value.

use melior::ir::{TypeLike, Value, ValueLike};
use std::ops::RangeInclusive;
use warpbound_analysis::ranges::Facts;
use warpbound_ir::{inspect_value, old_capture};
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
pub fn range_of(value: Value<'_, '_>) -> Option<RangeInclusive<i64>> {
    let analyse = || {
        inspect_value(value, |value| {
            let parent = value.block().and_then(|block| block.parent());
            let mut holders: Vec<_> = std::iter::successors(parent, |op| op.parent()).collect();
            holders.truncate(holders.iter().position(|op| op.is_function()).map_or(usize::MAX, |i| i + 1));
            let mut finished =
                holders.iter().flat_map(|holder| holder.blocks()).flat_map(|block| block.ops());
            let is_sound = finished.all(|op| holders.contains(&op) || op.is_valid());
            let scope = holders.last().filter(|_| is_sound);
            Facts::covers(value)
                .then(|| scope.map(|&scope| Facts::of(scope)).unwrap_or_default().range(value))
        })
    };
    let range = old_capture(value.r#type().context(), analyse).0?;
    Some(range.lo as i64..=range.hi as i64)
}
