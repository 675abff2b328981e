//! Finds out why index math stays 64-bit.

use crate::{
    emitter::Emitter,
    report::{Cause, Wide},
};
use warpbound_analysis::ranges::{Algebra, Atom, Expr};

impl Emitter<'_> {
    /// Records that the op being rewritten needs `expr` in 64 bits, if a report is wanted.
    pub fn note_wide(&mut self, expr: Expr) {
        let Some(noted) = &mut self.wide else { return };
        let op = self.places.current();
        let position = op.location().position();
        // An op is reported once, for the first thing that it needs.
        if noted.last().is_some_and(|last| last.position == position && last.op == op.name()) {
            return;
        }
        let cause = cause_of(&self.facts.algebra, expr);
        noted.push(Wide { position, op: op.name().into(), cause });
    }
}

fn cause_of(algebra: &Algebra<'_>, expr: Expr) -> Cause {
    match wide_leaf(algebra, expr) {
        Some(Atom::Value(value)) => Cause::Value {
            producer: value.producer().map(|op| op.name().into()),
            position: value.location().position(),
        },
        Some(_) => Cause::Layout,
        None => Cause::Values(algebra.range(expr)),
    }
}

/// The first input of `expr` that is itself too wide.
fn wide_leaf<'a>(algebra: &Algebra<'a>, expr: Expr) -> Option<Atom<'a>> {
    let mut wide_atoms = algebra.sum(expr).atoms().filter(|&atom| !algebra.range_of_atom(atom).fits(32));
    wide_atoms.find_map(|atom| match algebra.atom(atom) {
        Atom::Quotient(inner, _) | Atom::Remainder(inner, _) | Atom::Wrapped(inner) => {
            wide_leaf(algebra, inner)
        }
        Atom::Product(left, right) | Atom::Min(left, right) | Atom::Max(left, right) => {
            wide_leaf(algebra, left).or_else(|| wide_leaf(algebra, right))
        }
        leaf => Some(leaf),
    })
}
