//! Stock lowers `scf.index_switch` on the low 32 bits of its selector and its cases.

use warpbound_ir::{Builder, Op};
use warpbound_ops::{Predicate, prelude::*};

/// Makes the selector and cases of a switch fit 32 bits.
pub fn narrow(switch: Op<'_>) {
    let (at, cases, selector) =
        (Builder::before(switch), switch.ints("cases").unwrap_or_default(), switch.operand(0));
    let (least, most) = (cases.iter().copied().min().unwrap_or(0), cases.iter().copied().max().unwrap_or(0));
    if least > i32::MIN.into() && most < i32::MAX.into() {
        // The index optimizer drops the ends that the selector cannot pass.
        let above = at.old_with_constant("arith.maxsi", selector, least - 1);
        return switch.set_operand(0, at.old_with_constant("arith.minsi", above, most + 1));
    }
    let positions: Vec<_> = (0..cases.len() as i64).collect();
    let position = cases.iter().zip(&positions).fold(at.index(-1), |other, (&case, &position)| {
        at.select(at.compare(Predicate::Eq, selector, at.index(case)), at.index(position), other)
    });
    switch.set_operand(0, position);
    switch.set_attr("cases", at.context.i64s(&positions));
}
