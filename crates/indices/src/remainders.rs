//! Remainders in sums, without more than one multiply.
//!
//! `x % c` is `x - c * (x / c)`, and written so its coefficients merge with those of the other
//! terms: `40 * (x / 28) + x % 28` is `12 * (x / 28) + x`.

use crate::{
    emitter::Emitter,
    terms::{Term, Terms, is_power_of_two},
};
use warpbound_analysis::ranges::{Atom, Expr};

/// A term that is a multiple of `dividend % divisor`.
struct Remainder {
    term: Term,
    dividend: Expr,
    divisor: i128,
}

impl Emitter<'_> {
    /// The terms of a sum, with its remainders written out. A mask stays where that saves no term.
    pub fn without_remainders(&mut self, expr: Expr) -> Terms {
        let mut terms = Terms::of(&mut self.facts.algebra, expr);
        let mut masks = Vec::new();
        while let Some(remainder) = self.next_remainder(&terms, &masks) {
            let expanded = self.expand(&terms, &remainder);
            if is_power_of_two(remainder.divisor) && expanded.list.len() > terms.list.len() {
                masks.push(remainder.term.expr);
            } else {
                terms = expanded;
            }
        }
        terms
    }

    /// A remainder that is not one of the `masks` that stay. Those that could be masks come last,
    /// when it is known what they would merge with.
    fn next_remainder(&self, terms: &Terms, masks: &[Expr]) -> Option<Remainder> {
        let as_remainder = |&term: &Term| match self.facts.algebra.as_atom(term.expr)? {
            Atom::Remainder(dividend, divisor) if !masks.contains(&term.expr) => {
                Some(Remainder { term, dividend, divisor })
            }
            _ => None,
        };
        terms.list.iter().filter_map(as_remainder).min_by_key(|remainder| is_power_of_two(remainder.divisor))
    }

    /// `terms` with one remainder written out.
    fn expand(&mut self, terms: &Terms, remainder: &Remainder) -> Terms {
        let &Remainder { term, dividend, divisor } = remainder;
        let quotient = self.facts.algebra.plain_quotient(dividend, divisor);
        let factor = low_64_bits(term.factor);
        let mut expanded = terms.clone();
        expanded.add(term.expr, -term.factor);
        self.merge(&mut expanded, dividend, factor);
        self.merge(&mut expanded, quotient, low_64_bits(factor.wrapping_mul(-divisor)));
        expanded
    }

    /// Adds `factor * expr` to `terms`.
    fn merge(&mut self, terms: &mut Terms, expr: Expr, factor: i128) {
        let parts = Terms::of(&mut self.facts.algebra, expr);
        // A dividend of several terms is in a register anyway, so it is only taken apart if that
        // adds no term.
        if parts.list.len() > 1 && !parts.list.iter().all(|part| terms.has(part.expr)) {
            terms.add(expr, factor);
            return;
        }
        for part in parts.list {
            terms.add(part.expr, low_64_bits(part.factor.wrapping_mul(factor)));
        }
        terms.constant = low_64_bits(terms.constant.wrapping_add(parts.constant.wrapping_mul(factor)));
    }
}

/// All of a factor that ever reaches a register.
fn low_64_bits(number: i128) -> i128 {
    i128::from(number as i64)
}
