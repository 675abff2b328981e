//! Subscripts, as sums of loop counters and of their quotients and remainders.
//!
//! Each constructor simplifies, so that a reshape and its opposite cancel: with `j < 8`,
//! `(8 * i + j) / 8` is `i`, and `8 * (p / 8) + p % 8` is `p`. Equal indices have equal values. Unequal
//! ones may have too, which costs a fusion or a few instructions, and never a result.

use super::{Size, Symbol};
use std::rc::Rc;

const MOST_TERMS: usize = 48;

/// A sum of terms. The default is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Index {
    /// In order. No two differ only in their constant factor, and none is zero.
    terms: Vec<Term>,
}

/// A multiple of an atom.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    /// What is multiplied.
    pub atom: Atom,
    /// By what. Unlike a true size, its factor may be negative.
    pub times: Size,
}

/// What an index is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// The number 1.
    One,
    /// A number from 0 up to a count.
    Counter {
        /// Which.
        id: usize,
        /// One more than its greatest value.
        count: Size,
    },
    /// A run-time number of any sign.
    Scalar(Symbol),
    /// The quotient of an index that is not negative wherever the atom is computed.
    Quotient(Rc<Index>, Size),
    /// The remainder of such an index.
    Remainder(Rc<Index>, Size),
    /// Any index divided by a positive constant, rounded down.
    Floor(Rc<Index>, i64),
    /// Any index times a run-time number of any sign.
    Scaled(Rc<Index>, Symbol),
}

impl Atom {
    /// The index inside it.
    fn operand(&self) -> Option<&Index> {
        match self {
            Self::One | Self::Counter { .. } | Self::Scalar(_) => None,
            Self::Quotient(of, _) | Self::Remainder(of, _) | Self::Floor(of, _) | Self::Scaled(of, _) => {
                Some(of)
            }
        }
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![Term { atom, times: Size::ONE }] }
    }
}

impl From<&Size> for Index {
    fn from(size: &Size) -> Self {
        Self::from(Atom::One).times(size)
    }
}

impl Index {
    /// A number that is known now.
    pub fn constant(number: i64) -> Self {
        Self::from(&Size::constant(number))
    }

    /// The counter of a loop, which is just zero if the loop has one turn.
    pub fn counter(id: usize, count: &Size) -> Self {
        if count.is(1) { Self::default() } else { Atom::Counter { id, count: count.clone() }.into() }
    }

    /// The counters of loops with these counts, numbered from zero.
    pub fn counters(counts: &[Size]) -> Vec<Self> {
        counts.iter().enumerate().map(|(id, count)| Self::counter(id, count)).collect()
    }

    /// A subscript that depends on data, or that is too long to be worth following. It is only for
    /// making choices, and has no value.
    pub fn unknown() -> Self {
        Atom::Scalar(Symbol::MAX).into()
    }

    /// Whether it is [`Self::unknown`].
    pub fn is_unknown(&self) -> bool {
        self.atom() == Some(&Atom::Scalar(Symbol::MAX))
    }

    /// The sum of any terms.
    pub fn of_terms(mut unsorted: Vec<Term>) -> Self {
        unsorted.sort();
        let mut terms: Vec<Term> = Vec::with_capacity(unsorted.len());
        for term in unsorted {
            match terms.last_mut() {
                Some(last) if last.atom == term.atom && last.times.symbols() == term.times.symbols() => {
                    last.times =
                        term.times.with_factor(last.times.factor().wrapping_add(term.times.factor()));
                }
                _ => terms.push(term),
            }
        }
        terms.retain(|term| !term.times.is(0));
        Self { terms }
    }

    /// What it is the sum of.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The atom that it is, if it is no more than that.
    pub fn atom(&self) -> Option<&Atom> {
        match &self.terms[..] {
            [only] if only.times.is(1) => Some(&only.atom),
            _ => None,
        }
    }

    /// Its value, if that is known now.
    pub fn known(&self) -> Option<i64> {
        match &self.terms[..] {
            [] => Some(0),
            [Term { atom: Atom::One, times }] => times.known(),
            _ => None,
        }
    }

    /// The sum.
    pub fn plus(&self, other: &Self) -> Self {
        Self::of_terms([self.terms(), other.terms()].concat())
    }

    /// The difference.
    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Size::constant(-1)))
    }

    /// The product.
    pub fn times(&self, size: &Size) -> Self {
        let multiply = |term: &Term| Term { atom: term.atom.clone(), times: &term.times * size };
        Self::of_terms(self.terms.iter().map(multiply).collect())
    }

    /// The quotient by a positive constant, rounded down.
    pub fn floor(&self, divisor: i64) -> Self {
        if divisor == 1 || self.is_natural() {
            return self.quotient(&Size::constant(divisor));
        }
        Atom::Floor(Rc::new(self.clone()), divisor).into()
    }

    /// The product with a run-time number of any sign.
    pub fn scaled(&self, by: Symbol) -> Self {
        if self.terms.is_empty() { Self::default() } else { Atom::Scaled(Rc::new(self.clone()), by).into() }
    }

    /// Puts `values[id]` in the place of each counter.
    pub fn substitute(&self, values: &[Self]) -> Self {
        let mut terms = Vec::new();
        for term in &self.terms {
            let value = match &term.atom {
                Atom::Counter { id, .. } => values[*id].clone(),
                Atom::Quotient(of, divisor) => of.substitute(values).quotient(divisor),
                Atom::Remainder(of, divisor) => of.substitute(values).remainder(divisor),
                Atom::Floor(of, divisor) => of.substitute(values).floor(*divisor),
                Atom::Scaled(of, by) => of.substitute(values).scaled(*by),
                Atom::One | Atom::Scalar(_) => term.atom.clone().into(),
            };
            terms.extend(value.times(&term.times).terms);
        }
        Self::of_terms(terms).with_digits_joined()
    }

    /// What it would be if every run-time size had this value.
    pub fn given(&self, symbol: i64) -> Self {
        let inner = |of: &Self| Rc::new(of.given(symbol));
        let term = |Term { atom, times }: &Term| {
            let atom = match atom {
                Atom::Counter { id, count } => Atom::Counter { id: *id, count: count.given(symbol) },
                Atom::Quotient(of, divisor) => Atom::Quotient(inner(of), divisor.given(symbol)),
                Atom::Remainder(of, divisor) => Atom::Remainder(inner(of), divisor.given(symbol)),
                Atom::Floor(of, divisor) => Atom::Floor(inner(of), *divisor),
                Atom::Scaled(of, by) => Atom::Scaled(inner(of), *by),
                Atom::One | Atom::Scalar(_) => atom.clone(),
            };
            Term { atom, times: times.given(symbol) }
        };
        Self::of_terms(self.terms.iter().map(term).collect())
    }

    /// Whether it depends on a counter whose id passes a test.
    pub fn mentions(&self, test: &impl Fn(usize) -> bool) -> bool {
        self.terms.iter().any(|term| match &term.atom {
            Atom::Counter { id, .. } => test(*id),
            atom => atom.operand().is_some_and(|inner| inner.mentions(test)),
        })
    }

    /// Whether it has too many terms to be worth following. Reshapes can double them at each step.
    pub fn is_long(&self) -> bool {
        self.length() > MOST_TERMS
    }

    /// How many terms it has at all depths.
    fn length(&self) -> usize {
        self.terms.iter().map(|term| 1 + term.atom.operand().map_or(0, Self::length)).sum()
    }
}
