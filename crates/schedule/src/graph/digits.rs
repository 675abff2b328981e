//! Row-major positions, and the quotients and remainders that take them apart.

use super::{Atom, Index, Size, Term};
use std::rc::Rc;

/// An index as `divisor * wholes + rest`.
struct Division {
    wholes: Index,
    /// Never negative.
    rest: Index,
}

/// An index as `unit * high + low`, where `low` is less than `unit`.
struct Split {
    unit: Size,
    high: Index,
    low: Index,
}

impl Index {
    /// The row-major position of an element. A subscript along a size of 1 can only be zero.
    pub fn position(subscripts: &[Self], shape: &[Size]) -> Self {
        let mut position = Self::default();
        for (subscript, size) in subscripts.iter().zip(shape).filter(|(_, size)| !size.is(1)) {
            position = position.times(size).plus(subscript);
        }
        position.with_digits_joined()
    }

    /// The subscripts of the element at this row-major position.
    pub fn subscripts(&self, shape: &[Size]) -> Vec<Self> {
        let mut subscripts = vec![Self::default(); shape.len()];
        let Some(slowest) = shape.iter().position(|size| !size.is(1)) else { return subscripts };
        let mut rest = self.clone();
        for dimension in (slowest + 1..shape.len()).rev() {
            subscripts[dimension] = rest.remainder(&shape[dimension]);
            rest = rest.quotient(&shape[dimension]);
        }
        subscripts[slowest] = rest;
        subscripts
    }

    /// Divides an index that is not negative. Code that would divide by zero never runs.
    pub fn quotient(&self, divisor: &Size) -> Self {
        if divisor.is(0) {
            return Self::default();
        }
        let Some(Division { wholes, rest }) = self.divide(divisor) else {
            return Atom::Quotient(Rc::new(self.clone()), divisor.clone()).into();
        };
        if rest.terms().is_empty() || rest.is_below(divisor) {
            return wholes;
        }
        if let (Some(rest), Some(divisor)) = (rest.known(), divisor.known()) {
            return wholes.plus(&Self::constant(rest / divisor));
        }
        if let Some((split, smaller)) = rest.split_for(divisor) {
            return wholes.plus(&split.high.quotient(&smaller));
        }
        let of_rest = match rest.atom() {
            Some(Atom::Quotient(of, earlier)) => of.quotient(&(earlier * divisor)),
            Some(Atom::Remainder(of, modulus)) => match modulus.divided_by(divisor) {
                Some(smaller) => of.quotient(divisor).remainder(&smaller),
                None => Atom::Quotient(Rc::new(rest), divisor.clone()).into(),
            },
            _ => Atom::Quotient(Rc::new(rest), divisor.clone()).into(),
        };
        wholes.plus(&of_rest)
    }

    /// What [`Self::quotient`] leaves.
    pub fn remainder(&self, divisor: &Size) -> Self {
        if divisor.is(0) {
            return Self::default();
        }
        let Some(Division { rest, .. }) = self.divide(divisor) else {
            return Atom::Remainder(Rc::new(self.clone()), divisor.clone()).into();
        };
        if rest.terms().is_empty() || rest.is_below(divisor) {
            return rest;
        }
        if let (Some(rest), Some(divisor)) = (rest.known(), divisor.known()) {
            return Self::constant(rest % divisor);
        }
        if let Some((split, smaller)) = rest.split_for(divisor) {
            return split.high.remainder(&smaller).times(&split.unit).plus(&split.low);
        }
        match rest.atom() {
            Some(Atom::Remainder(of, modulus)) if modulus.divided_by(divisor).is_some() => {
                of.remainder(divisor)
            }
            _ => Atom::Remainder(Rc::new(rest), divisor.clone()).into(),
        }
    }

    /// Sets apart the terms that `divisor` goes into. `None` if the others may sum to less than zero.
    fn divide(&self, divisor: &Size) -> Option<Division> {
        let mut wholes = Vec::new();
        let mut rest = Vec::new();
        for term in self.terms() {
            match term.times.divided_by(divisor) {
                Some(times) => wholes.push(Term { atom: term.atom.clone(), times }),
                None => rest.push(term.clone()),
            }
        }
        let rest = Self::of_terms(rest);
        rest.is_natural().then(|| Division { wholes: Self::of_terms(wholes), rest })
    }

    /// Splits an index that is not negative at a unit that goes into `divisor`, and gives what is left of that.
    /// So `(4 * i + 3) % 32` is `4 * (i % 8) + 3`, and neighbours stay neighbours when they are taken apart.
    fn split_for(&self, divisor: &Size) -> Option<(Split, Size)> {
        let varying = self.terms().iter().filter(|term| term.atom != Atom::One);
        let mut units: Vec<_> = varying.map(|term| gcd(term.times.factor(), divisor.factor())).collect();
        units.retain(|&unit| unit > 1);
        units.sort_unstable_by(|first, second| second.cmp(first));
        let split = units.into_iter().find_map(|unit| self.split_at(unit))?;
        let smaller = divisor.divided_by(&split.unit)?;
        Some((split, smaller))
    }

    fn split_at(&self, unit: i64) -> Option<Split> {
        let is_constant = |term: &&Term| term.atom == Atom::One && term.times.known().is_some();
        let constant = self.terms().iter().find(is_constant).map_or(0, |term| term.times.factor());
        let odd_part = Self::constant(constant % unit);
        let unit = Size::constant(unit);
        let Division { wholes: high, rest } = self.minus(&odd_part).divide(&unit)?;
        let low = rest.plus(&odd_part);
        low.is_below(&unit).then_some(Split { unit, high, low })
    }

    /// Whether it is sure not to be negative.
    pub fn is_natural(&self) -> bool {
        let has_sign = |atom: &Atom| matches!(atom, Atom::Scalar(_) | Atom::Floor(..) | Atom::Scaled(..));
        self.terms().iter().all(|term| term.times.factor() > 0 && !has_sign(&term.atom))
    }

    /// Whether it is sure to lie from zero up to `limit`.
    pub fn is_below(&self, limit: &Size) -> bool {
        self.limit().is_some_and(|own| own.is_at_most(limit))
    }

    /// A size that it is less than, if it is also sure not to be negative.
    fn limit(&self) -> Option<Size> {
        if !self.is_natural() {
            return None;
        }
        let mut greatest = 0i64;
        let mut run_time_terms = Vec::new();
        for Term { atom, times } in self.terms() {
            let count = atom.limit()?;
            match (times.known(), count.known()) {
                (Some(times), Some(count)) => {
                    greatest = greatest.checked_add(times.checked_mul(count - 1)?)?
                }
                _ => run_time_terms.push((times, count)),
            }
        }
        // If all before a term is less than its multiplier, they are together less than one more multiple.
        run_time_terms.sort_by_key(|(times, _)| (times.symbols().len(), times.factor()));
        let mut limit = Size::constant(greatest.checked_add(1)?);
        for (times, count) in run_time_terms {
            if !limit.is_at_most(times) {
                return None;
            }
            limit = times * &count;
        }
        Some(limit)
    }

    /// Joins each `x % m` with the digit above it: `m * (x / m)`, or `m * (x / m % n)`.
    pub(super) fn with_digits_joined(mut self) -> Self {
        while let Some(joined) = self.terms().iter().find_map(|low| self.join_digit(low)) {
            self = joined;
        }
        self
    }

    fn join_digit(&self, low: &Term) -> Option<Self> {
        let Atom::Remainder(of, modulus) = &low.atom else { return None };
        let above = of.quotient(modulus);
        let times = &low.times * modulus;
        self.terms().iter().filter(|high| high.times == times && *high != low).find_map(|high| {
            let joined = match &high.atom {
                Atom::Remainder(inner, count) if **inner == above => of.remainder(&(modulus * count)),
                atom if above.atom() == Some(atom) => Self::clone(of),
                _ => return None,
            };
            let others = self.terms().iter().filter(|term| *term != low && *term != high);
            Some(Self::of_terms(others.cloned().collect()).plus(&joined.times(&low.times)))
        })
    }
}

impl Atom {
    /// A size that it is less than.
    fn limit(&self) -> Option<Size> {
        match self {
            Self::One => Some(Size::constant(2)),
            Self::Counter { count, .. } | Self::Remainder(_, count) => Some(count.clone()),
            Self::Quotient(of, divisor) => {
                let limit = of.limit()?;
                match (limit.known(), divisor.known()) {
                    (Some(limit), Some(divisor)) => Some(Size::constant((limit - 1) / divisor + 1)),
                    _ => limit.divided_by(divisor),
                }
            }
            Self::Scalar(_) | Self::Floor(..) | Self::Scaled(..) => None,
        }
    }
}

/// The greatest common divisor of numbers that are not negative.
fn gcd(first: i64, second: i64) -> i64 {
    if second == 0 { first } else { gcd(second, first % second) }
}
