//! Quotients and remainders by constants, in their simplest forms.
//!
//! In the examples, `/` rounds down and `%` is never negative.

use super::{
    algebra::Algebra,
    expr::{Atom, AtomId, Expr, MOST_SCALABLE, Sum, Term},
    range::Range,
};
use std::cmp::Reverse;

/// The two results of dividing by a positive constant.
#[derive(Clone, Copy)]
pub struct Division {
    /// Rounded down.
    pub quotient: Expr,
    /// From zero to just below the divisor.
    pub remainder: Expr,
}

/// A sum as `divisor * whole + rest`. By 4, `8x + 3y + 5` is `4 * (2x + 1) + (3y + 1)`.
struct Split {
    whole: Sum,
    /// The terms whose coefficients the divisor does not divide.
    rest: Sum,
}

impl Split {
    fn new(sum: &Sum, divisor: i128) -> Self {
        let mut whole = Sum { constant: sum.constant.div_euclid(divisor), ..Sum::default() };
        let mut rest = Sum { constant: sum.constant.rem_euclid(divisor), ..Sum::default() };
        for &Term { atom, coefficient } in &sum.terms {
            if coefficient % divisor == 0 {
                whole.terms.push(Term { atom, coefficient: coefficient / divisor });
            } else {
                rest.terms.push(Term { atom, coefficient });
            }
        }
        Self { whole, rest }
    }
}

/// What a remainder `x % c` can be joined with: `c * high + x % c` is `whole`.
struct Partner {
    high: Expr,
    whole: Expr,
}

/// Dividing.
impl Algebra<'_> {
    /// `expr` divided by a positive constant and rounded down. Both must fit 64 signed bits.
    pub fn floor_div(&mut self, expr: Expr, divisor: i128) -> Expr {
        self.div_rem(expr, divisor).quotient
    }

    /// The remainder of [`Self::floor_div`].
    pub fn modulo(&mut self, expr: Expr, divisor: i128) -> Expr {
        self.div_rem(expr, divisor).remainder
    }

    /// `expr` divided by a positive constant and rounded up.
    pub fn ceil_div(&mut self, expr: Expr, divisor: i128) -> Expr {
        let raised = self.offset(expr, divisor - 1);
        if self.range(raised).within(Range::INDEX) {
            return self.floor_div(raised, divisor);
        }
        // Raising it could overflow, so one is added wherever something remains.
        let Division { quotient, remainder } = self.div_rem(expr, divisor);
        let one = self.constant(1);
        let carry = self.min(remainder, one);
        self.add(quotient, carry)
    }

    /// [`Self::floor_div`] and [`Self::modulo`]. `(8x + y) / 4` is `2x + y / 4`.
    pub fn div_rem(&mut self, expr: Expr, divisor: i128) -> Division {
        let Split { mut whole, mut rest } = Split::new(self.sum(expr), divisor);
        let range = self.range_of_sum(&rest);
        if !range.within(Range::INDEX) {
            return self.divide_as_it_is(expr, divisor);
        }
        // Whole divisors move over until the rest starts in [0, divisor): dividing it is then
        // unsigned, and sums that differ by a multiple share one division.
        let turns = range.lo.div_euclid(divisor);
        let moved = range.minus(Range::exactly(turns * divisor));
        let outgrows_32_bits = range.fits(32) && !moved.fits(32);
        if moved.within(Range::INDEX) && !outgrows_32_bits {
            rest.constant -= turns * divisor;
            whole.constant += turns;
        }
        let whole = self.intern(whole);
        let rest = self.intern(rest);
        let of_rest = self.divide_rest(rest, divisor);
        let quotient = self.add(whole, of_rest.quotient);
        // Taking a sum apart can lose what kept it small.
        if !self.range(quotient).within(Range::INDEX) {
            return self.divide_as_it_is(expr, divisor);
        }
        Division { quotient, remainder: of_rest.remainder }
    }

    /// The quotient that goes with a remainder atom. It has no remainder of `expr` in it.
    pub fn plain_quotient(&mut self, expr: Expr, divisor: i128) -> Expr {
        match self.as_atom(expr) {
            // `x / 4 / 3` is `x / 12`.
            Some(Atom::Quotient(inner, first)) if first * divisor <= Range::INDEX.hi => {
                self.floor_div(inner, first * divisor)
            }
            _ => self.divide_as_it_is(expr, divisor).quotient,
        }
    }

    /// Divides a sum that has no coefficient which is a multiple of the divisor.
    fn divide_rest(&mut self, rest: Expr, divisor: i128) -> Division {
        if self.range(rest).within(Range::new(0, divisor - 1)) {
            return Division { quotient: self.constant(0), remainder: rest };
        }
        if let Some(division) = self.divide_high_part(rest, divisor) {
            return division;
        }
        match self.as_atom(rest) {
            // `x % 12 / 4` is `x / 4 % 3`, and `x % 12 % 4` is `x % 4`.
            Some(Atom::Remainder(inner, first)) if first % divisor == 0 => {
                let of_inner = self.div_rem(inner, divisor);
                Division { quotient: self.modulo(of_inner.quotient, first / divisor), ..of_inner }
            }
            _ => Division {
                quotient: self.plain_quotient(rest, divisor),
                remainder: self.divide_as_it_is(rest, divisor).remainder,
            },
        }
    }

    /// Divides `factor * high + low` by dividing only `high`, if `low` is below a factor of the
    /// divisor. With `y` below 4, `(4x + y) / 12` is `x / 3`, and leaves `4 * (x % 3) + y`.
    fn divide_high_part(&mut self, expr: Expr, divisor: i128) -> Option<Division> {
        let sum = self.sum(expr);
        let mut factors: Vec<_> = sum.coefficients().map(|coefficient| gcd(coefficient, divisor)).collect();
        factors.retain(|&factor| 1 < factor && factor < divisor);
        factors.sort_unstable_by_key(|&factor| Reverse(factor));
        for factor in factors {
            let Split { whole: high, rest: low } = Split::new(self.sum(expr), factor);
            let is_low = self.range_of_sum(&low).within(Range::new(0, factor - 1));
            if is_low && self.range_of_sum(&high).within(Range::INDEX) {
                let high = self.intern(high);
                let low = self.intern(low);
                let of_high = self.div_rem(high, divisor / factor);
                return Some(Division {
                    remainder: self.add_scaled(low, of_high.remainder, factor),
                    ..of_high
                });
            }
        }
        None
    }

    /// The two atoms, without simplifying.
    fn divide_as_it_is(&mut self, expr: Expr, divisor: i128) -> Division {
        let quotient = self.range(expr).floor_div(Range::exactly(divisor));
        let left_over = self.range(expr).minus(quotient.times(Range::exactly(divisor)));
        let remainder = Range::new(0, divisor - 1).refined(left_over);
        Division {
            quotient: self.derived(Atom::Quotient(expr, divisor), quotient, &[expr]),
            remainder: self.derived(Atom::Remainder(expr, divisor), remainder, &[expr]),
        }
    }
}

/// Undoing divisions.
impl Algebra<'_> {
    /// Undoes splits: `c * (x / c) + x % c` is `x`, and `c * (x / c % d) + x % c` is `x % (c * d)`.
    pub(super) fn join_remainders(&mut self, sum: &mut Sum) {
        // Each join takes a term away.
        for _ in 1..sum.terms.len() {
            let joined =
                sum.terms.iter().find_map(|&Term { atom, coefficient }| self.join(sum, atom, coefficient));
            let Some(joined) = joined else { return };
            *sum = joined;
        }
    }

    /// `sum` with one of its terms joined, if that is a remainder and its partner is there too.
    fn join(&mut self, sum: &Sum, atom: AtomId, coefficient: i128) -> Option<Sum> {
        let Atom::Remainder(dividend, divisor) = self.atom(atom) else { return None };
        // What the partner must be multiplied by in the sum.
        let weight = coefficient.checked_mul(divisor)?;
        if weight.abs() > MOST_SCALABLE || !sum.is_scalable() {
            return None;
        }
        // Most sums have no multiple of the weight, and need no second look.
        if !sum.coefficients().any(|other| other % weight == 0) {
            return None;
        }
        let partner = self.partner(sum, dividend, divisor, weight);
        let high = self.sum(partner.high);
        let whole = self.sum(partner.whole);
        if high.terms.is_empty() || !high.is_scalable() || !whole.is_scalable() {
            return None;
        }
        let weighted = |term: &Term| Term { atom: term.atom, coefficient: term.coefficient * weight };
        if !high.terms.iter().all(|term| sum.terms.contains(&weighted(term))) {
            return None;
        }
        let mut joined = sum.clone();
        joined.terms.retain(|term| term.atom != atom);
        joined.add_scaled(high, -weight);
        joined.add_scaled(whole, coefficient);
        Some(joined)
    }

    /// The partner of `dividend % divisor`: the next digit `dividend / divisor % base` if `sum` has
    /// one with that weight, and otherwise the whole quotient.
    fn partner(&mut self, sum: &Sum, dividend: Expr, divisor: i128, weight: i128) -> Partner {
        let quotient = self.floor_div(dividend, divisor);
        for &Term { atom: digit, coefficient } in &sum.terms {
            let Atom::Remainder(of, base) = self.atom(digit) else { continue };
            if of == quotient && coefficient == weight && base * divisor <= Range::INDEX.hi {
                return Partner { high: self.single(digit), whole: self.modulo(dividend, divisor * base) };
            }
        }
        Partner { high: quotient, whole: dividend }
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
