//! Ranges at one place, which also use the assumptions that are not facts.

use super::{
    algebra::Algebra,
    assume::implied_by,
    expr::{Atom, Expr, Term},
    facts::Facts,
    range::Range,
};
use rustc_hash::FxHashSet;
use std::iter;
use warpbound_ir::{Op, Value};
use warpbound_ops::{Typed, prelude::*};

impl<'a> Facts<'a> {
    /// [`Self::range`] where `place` runs, with the assumptions on the way there.
    pub fn range_at(&mut self, value: Value<'a>, place: Op<'a>) -> Range {
        let expr = self.expr(value);
        expr_at(&self.algebra, expr, place).refined(assumed_at(value, place))
    }
}

/// The range of `expr`, worked out again from those that its leaves have at `place`.
fn expr_at<'a>(algebra: &Algebra<'a>, expr: Expr, place: Op<'a>) -> Range {
    let sum = algebra.sum(expr);
    let mut by_terms = Range::exactly(sum.constant);
    for &Term { atom, coefficient } in &sum.terms {
        let range = algebra.range_of_atom(atom).refined(atom_at(algebra, algebra.atom(atom), place));
        by_terms = by_terms.plus(range.times(Range::exactly(coefficient)));
    }
    algebra.range(expr).refined(by_terms)
}

fn atom_at<'a>(algebra: &Algebra<'a>, atom: Atom<'a>, place: Op<'a>) -> Range {
    let range = |expr| expr_at(algebra, expr, place);
    match atom {
        Atom::Value(leaf) => assumed_at(leaf, place),
        Atom::Wrapped(inner) => range(inner).wrapped(64),
        Atom::Product(left, right) => range(left).times(range(right)),
        Atom::Quotient(dividend, divisor) => range(dividend).floor_div(Range::exactly(divisor)),
        _ => Range::ANY,
    }
}

/// What the assumptions that run before `place` say of `value`. They are found by following its
/// uses through the ops that a condition can be made of.
fn assumed_at<'a>(value: Value<'a>, place: Op<'a>) -> Range {
    let mut range = Range::ANY;
    let mut seen = FxHashSet::default();
    let mut work = vec![value];
    while let Some(part) = work.pop() {
        for user in part.users() {
            if !seen.insert(user) {
                continue;
            }
            match user.typed() {
                Typed::LlvmIntrAssume(assume) if runs_before(user, place) => {
                    for implied in implied_by(assume.cond()) {
                        if implied.value == value {
                            range = range.refined(implied.range);
                        }
                    }
                }
                Typed::ArithIndexCast(cast) => work.push(cast.out()),
                Typed::ArithCmpi(comparison) => work.push(comparison.result()),
                Typed::IndexCmp(comparison) => work.push(comparison.result()),
                Typed::ArithAndi(both) => work.push(both.result()),
                _ => {}
            }
        }
    }
    range
}

/// Whether `op` comes earlier in its block than `place`, or than an op that holds `place`.
fn runs_before<'a>(op: Op<'a>, place: Op<'a>) -> bool {
    let mut holders = iter::once(place).chain(place.ancestors());
    let Some(holder) = holders.find(|holder| holder.block() == op.block()) else { return false };
    iter::successors(op.next(), |op| op.next()).any(|later| later == holder)
}
