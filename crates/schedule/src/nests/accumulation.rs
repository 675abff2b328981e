//! Loop bodies that only add to what they carry, as in `sum = sum + x`.

use warpbound_analysis::combiners::is_commutative;
use warpbound_ir::{Block, Builder, Op, Use, Value};
use warpbound_ops::{
    OpKind, affine,
    arith::{self, FastMathFlags},
    prelude::*,
};

/// The op that makes the next value of a carried one. Nothing else sees either value.
#[derive(Clone, Copy)]
pub(super) struct Accumulation<'a> {
    op: Op<'a>,
    /// Its operand that is not the carried value.
    contribution: Use<'a>,
}

impl<'a> Accumulation<'a> {
    /// That of each value which a block yields, if all have one. The block's last arguments are what it
    /// yielded the time before.
    pub fn all_of(body: Block<'a>) -> Option<Vec<Self>> {
        let yielded = body.terminator()?.operands();
        let arguments = body.arguments();
        let carried = &arguments[arguments.len().checked_sub(yielded.len())?..];
        carried.iter().zip(yielded).map(|(&carried, next)| Self::of(carried, next)).collect()
    }

    fn of(carried: Value<'a>, next: Value<'a>) -> Option<Self> {
        let [Use { user: op, position }] = carried.uses()[..] else { return None };
        let is_plain = next.producer() == Some(op) && next.uses().len() == 1 && is_commutative(op.kind());
        is_plain.then(|| Self { op, contribution: Use { user: op, position: 1 - position } })
    }

    /// Whether any grouping gives the same result, or the op's flags allow another.
    pub fn can_be_regrouped(self) -> bool {
        use OpKind::*;
        let rounds = matches!(self.op.kind(), ArithAddf | ArithMulf | ComplexAdd | ComplexMul);
        let flags = self.op.attr(arith::Addf::FASTMATH).and_then(FastMathFlags::from_attr);
        !rounds || flags.is_some_and(|flags| flags.contains(FastMathFlags::REASSOC))
    }

    /// Moves the code of `body` to `at`, without its accumulations. Gives what each would have added.
    /// The ops of those stay behind, for [`Self::combine`].
    pub fn take_contributions(at: Builder<'a>, body: Block<'a>, all: &[Self]) -> Vec<Value<'a>> {
        let end = body.terminator();
        for op in body.ops() {
            if Some(op) != end && all.iter().all(|accumulation| accumulation.op != op) {
                at.take(op);
            }
        }
        all.iter().map(|accumulation| accumulation.contribution.value()).collect()
    }

    /// Creates a copy of the op, on other operands.
    pub fn combine(self, at: Builder<'a>, operands: [Value<'a>; 2]) -> Value<'a> {
        let copy = at.copy(self.op);
        operands.into_iter().enumerate().for_each(|(position, operand)| copy.set_operand(position, operand));
        copy.result(0)
    }
}

/// Gives the `reassoc` flag to the sums and products of floats that the `affine.for` loops of a nest carry.
pub(super) fn allow_regrouping(nest: Op<'_>) {
    for each in nest.find_all::<affine::For>() {
        for Accumulation { op, .. } in Accumulation::all_of(each.untyped().body()).into_iter().flatten() {
            if matches!(op.kind(), OpKind::ArithAddf | OpKind::ArithMulf) {
                let flags = op.attr(arith::Addf::FASTMATH).and_then(FastMathFlags::from_attr);
                let flags = flags.unwrap_or_default() | FastMathFlags::REASSOC;
                op.set_attr(arith::Addf::FASTMATH, flags.to_attr(op.context()));
            }
        }
    }
}
