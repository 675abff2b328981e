//! The code around a product of memrefs that can do without C in memory: a loop that adds to the same
//! sums on each turn, and a fill that gives them their first value.

use warpbound_analysis::{
    aliases::may_overlap,
    effects::{Access, accesses},
};
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, linalg, prelude::*, scf};

/// A loop through which the sums of a product can stay in registers.
#[derive(Clone, Copy)]
pub struct Carrier<'a> {
    pub op: scf::For<'a>,
    /// Whether all its other ops only compute.
    pub does_nothing_else: bool,
}

impl<'a> Carrier<'a> {
    /// The loop whose body has `product`, if C is the same on each turn and nothing else there touches it.
    /// The product's own factors may be taken not to overlap it, since its iterators are parallel.
    pub fn of(product: Op<'a>, c: Value<'a>) -> Option<Self> {
        let op = product.parent()?.cast::<scf::For>().filter(|op| !op.unsigned_cmp())?;
        invariant_ops(c, op)?;
        let mut others = op.body().ops();
        others.retain(|&other| other != product);
        let may_be_c = |access: &Access<'a>| access.buffer.is_none_or(|buffer| may_overlap(buffer, c));
        let touches_c = |other: Op<'a>| accesses(other).iter().any(may_be_c);
        if others.iter().any(|other| other.any(touches_c)) {
            return None;
        }
        Some(Self { op, does_nothing_else: others.into_iter().all(Op::only_computes) })
    }
}

/// Moves the ops that make C out of its carrier.
pub fn hoist<'a>(c: Value<'a>, carrier: scf::For<'a>) {
    for op in invariant_ops(c, carrier).expect("C is still the same on each turn") {
        op.move_before(*carrier);
    }
}

/// The ops of a loop that make `value`, in order, if they give the same on each turn and cannot fail.
fn invariant_ops<'a>(value: Value<'a>, repeated: scf::For<'a>) -> Option<Vec<Op<'a>>> {
    use OpKind::*;
    let mut needed = vec![value];
    let mut found = Vec::new();
    for op in repeated.body().ops().into_iter().rev() {
        if !op.results().iter().any(|result| needed.contains(result)) {
            continue;
        }
        let is_safe =
            matches!(op.kind(), ArithConstant | ArithAddi | ArithSubi | ArithMuli | AffineApply | AffineMin);
        if !is_safe && !matches!(op.kind(), MemrefSubview | MemrefCast) {
            return None;
        }
        needed.extend(op.operands());
        found.push(op);
    }
    found.reverse();
    repeated.body().arguments().iter().all(|argument| !needed.contains(argument)).then_some(found)
}

/// The fill of all of C that comes before `first`, with nothing between them that touches memory.
pub fn fill_before<'a>(first: Op<'a>, c: Value<'a>) -> Option<linalg::Fill<'a>> {
    let earlier = first.block()?.ops().into_iter().take_while(|&op| op != first);
    let fill = earlier.filter(|op| !op.only_computes()).last()?.cast::<linalg::Fill>()?;
    let needs_no_cast = fill.inputs().first()?.ty() == c.ty().memref()?.element;
    (fill.outputs() == [c] && needs_no_cast).then_some(fill)
}
