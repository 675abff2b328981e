//! Quotients and remainders by constants, in their simplest forms.

use super::{Algebra, Atom, Expr, Range, Sum};

const MACHINE: Range = Range::signed(64);

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// `sum` as `divisor * first + second`, where the second has the terms that do not divide.
fn split(sum: &Sum, divisor: i128) -> (Sum, Sum) {
    let (mut whole, rest): (smallvec::SmallVec<[(super::AtomId, i128); 3]>, _) =
        sum.terms.iter().copied().partition(|term| term.1 % divisor == 0);
    whole.iter_mut().for_each(|term| term.1 /= divisor);
    (
        Sum { constant: sum.constant.div_euclid(divisor), terms: whole },
        Sum { constant: sum.constant.rem_euclid(divisor), terms: rest },
    )
}

impl Algebra<'_> {
    /// `expr` divided by a positive constant and rounded down. Both must fit 64 signed bits.
    pub fn floor_div(&mut self, expr: Expr, divisor: i128) -> Expr {
        self.div_rem(expr, divisor).0
    }

    /// The remainder of [`Self::floor_div`].
    pub fn modulo(&mut self, expr: Expr, divisor: i128) -> Expr {
        self.div_rem(expr, divisor).1
    }

    /// `expr` divided by a positive constant and rounded up.
    pub fn ceil_div(&mut self, expr: Expr, divisor: i128) -> Expr {
        let raised = self.offset(expr, divisor - 1);
        if self.range(raised).within(MACHINE) {
            return self.floor_div(raised, divisor);
        }
        let ((quotient, remainder), one) = (self.div_rem(expr, divisor), self.constant(1));
        let carry = self.min(remainder, one);
        self.add(quotient, carry)
    }

    /// [`Self::floor_div`] and [`Self::modulo`].
    pub fn div_rem(&mut self, expr: Expr, divisor: i128) -> (Expr, Expr) {
        let (mut whole, mut rest) = split(self.sum(expr), divisor);
        // Whole divisors move over until the rest starts in [0, divisor): dividing it is then
        // unsigned, and sums that differ by a multiple share one division.
        let range = self.range_of_sum(&rest);
        if !range.within(MACHINE) {
            return self.divide_as_it_is(expr, divisor);
        }
        let turns = range.lo.div_euclid(divisor);
        let moved = range.minus(Range::exactly(turns * divisor));
        if moved.within(MACHINE) && (moved.fits(32) || !range.fits(32)) {
            rest.constant -= turns * divisor;
            whole.constant += turns;
        }
        let (whole, rest) = (self.intern(whole), self.intern(rest));
        let (quotient, remainder) = self.divide_rest(rest, divisor);
        let quotient = self.add(whole, quotient);
        // Taking a sum apart can lose what kept it small.
        if self.range(quotient).within(MACHINE) {
            (quotient, remainder)
        } else {
            self.divide_as_it_is(expr, divisor)
        }
    }

    fn divide_rest(&mut self, rest: Expr, divisor: i128) -> (Expr, Expr) {
        if self.range(rest).within(Range::new(0, divisor - 1)) {
            return (self.constant(0), rest);
        }
        // (g * high + low) with low below g: only `high` needs dividing.
        let sum = self.sum(rest).clone();
        let mut factors: Vec<_> =
            sum.terms.iter().map(|term| gcd(term.1, divisor)).filter(|&g| g > 1).collect();
        factors.sort_unstable_by(|a, b| b.cmp(a));
        for factor in factors.into_iter().filter(|&g| g < divisor) {
            let (high, low) = split(&sum, factor);
            if self.range_of_sum(&low).within(Range::new(0, factor - 1))
                && self.range_of_sum(&high).within(MACHINE)
            {
                let (high, low) = (self.intern(high), self.intern(low));
                let (quotient, remainder) = self.div_rem(high, divisor / factor);
                return (quotient, self.add_scaled(low, remainder, factor));
            }
        }
        match self.as_atom(rest) {
            Some(Atom::Remainder(inner, first)) if first % divisor == 0 => {
                let (quotient, remainder) = self.div_rem(inner, divisor);
                (self.modulo(quotient, first / divisor), remainder)
            }
            _ => (self.plain_quotient(rest, divisor), self.divide_as_it_is(rest, divisor).1),
        }
    }

    /// The quotient that goes with a remainder atom. It has no remainder of `expr` in it.
    pub fn plain_quotient(&mut self, expr: Expr, divisor: i128) -> Expr {
        match self.as_atom(expr) {
            Some(Atom::Quotient(inner, first)) if first * divisor <= MACHINE.hi => {
                self.floor_div(inner, first * divisor)
            }
            _ => self.divide_as_it_is(expr, divisor).0,
        }
    }

    fn divide_as_it_is(&mut self, expr: Expr, divisor: i128) -> (Expr, Expr) {
        let quotient = self.range(expr).floor_div(Range::exactly(divisor));
        let remainder = self.range(expr).minus(quotient.times(Range::exactly(divisor)));
        (
            self.derived(Atom::Quotient(expr, divisor), quotient, &[expr]),
            self.derived(
                Atom::Remainder(expr, divisor),
                Range::new(0, divisor - 1).refined(remainder),
                &[expr],
            ),
        )
    }

    /// Undoes splits: `c * (x / c) + x % c` is `x`, and `c * (x / c % d) + x % c` is `x % (c * d)`.
    pub(super) fn join_remainders(&mut self, sum: &mut Sum) {
        // Each join takes a term away.
        for _ in 1..sum.terms.len() {
            let mut candidates = sum.terms.clone().into_iter();
            let Some(joined) = candidates.find_map(|(atom, coefficient)| self.join(sum, atom, coefficient))
            else {
                return;
            };
            *sum = joined;
        }
    }

    fn join(&mut self, sum: &Sum, atom: super::AtomId, coefficient: i128) -> Option<Sum> {
        let Atom::Remainder(dividend, divisor) = self.atom(atom) else { return None };
        let weight =
            coefficient.checked_mul(divisor).filter(|weight| weight.abs() <= 1 << 62 && sum.is_scalable())?;
        // The partner has a multiple of the weight, so most sums need no second look.
        sum.terms.iter().find(|term| term.1 % weight == 0)?;
        let quotient = self.floor_div(dividend, divisor);
        let next_digit = sum.terms.iter().find_map(|&(other, k)| match self.atom(other) {
            Atom::Remainder(of, base) if of == quotient && k == weight && base * divisor <= MACHINE.hi => {
                Some((other, base))
            }
            _ => None,
        });
        let (high, whole) = match next_digit {
            Some((other, base)) => (self.single(other), self.modulo(dividend, divisor * base)),
            None => (quotient, dividend),
        };
        let (high, whole) = (self.sum(high), self.sum(whole));
        let present = |&(atom, k): &(super::AtomId, i128)| sum.terms.contains(&(atom, k * weight));
        if !(high.is_scalable()
            && whole.is_scalable()
            && !high.terms.is_empty()
            && high.terms.iter().all(present))
        {
            return None;
        }
        let mut joined = sum.clone();
        joined.terms.retain(|term| term.0 != atom);
        joined.add_scaled(high, -weight);
        joined.add_scaled(whole, coefficient);
        Some(joined)
    }
}
