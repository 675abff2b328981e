//! Division by constants without a divide, and remainders without more than one multiply.

use crate::emit::{Emitter, Known};
use warpbound_analysis::ranges::{Atom, Expr, Range};
use warpbound_ir::Value;
use warpbound_target::Target;

/// The smallest `(multiplier, shift)`, from `least_shift` on, with `x * multiplier >> shift` equal
/// to `x / divisor` for every `x` up to `most`.
fn reciprocal(divisor: i128, most: i128, least_shift: u32) -> (i128, u32) {
    let mut shift = least_shift;
    loop {
        let multiplier = (1i128 << shift) / divisor + 1;
        // The error grows with x, and does most harm just below a multiple of the divisor.
        let worst = most - (most + 1) % divisor;
        if (multiplier * divisor - (1 << shift)) * worst.max(divisor - 1) < 1 << shift {
            return (multiplier, shift);
        }
        shift += 1;
    }
}

pub type Terms = Vec<(Expr, i128)>;

pub fn add_term(terms: &mut Terms, expr: Expr, factor: i128) {
    match terms.iter().position(|term| term.0 == expr) {
        Some(i) => terms[i].1 = terms[i].1.wrapping_add(factor),
        None => terms.push((expr, factor)),
    }
    terms.retain(|term| term.1 != 0);
}

impl<'a> Emitter<'a> {
    /// A register that holds all of `dividend / divisor`, rounded down.
    pub fn quotient(&mut self, dividend: Expr, divisor: i128) -> Value<'a> {
        let bits = if divisor < 1 << 31 { Self::width_for(&[self.range(dividend)]) } else { 64 };
        let (x, varies) = (self.emit(dividend, bits), self.facts.algebra.varies(dividend));
        if divisor.count_ones() == 1 {
            return self.with_constant(
                if x.range.lo >= 0 { "arith.shrui" } else { "arith.shrsi" },
                x.value,
                divisor.ilog2().into(),
            );
        } else if x.range.lo >= 0 {
            return self.natural_quotient(x, divisor, bits, varies);
        }
        // Below zero, x / d is !(!x / d).
        let sign = self.with_constant("arith.shrsi", x.value, i128::from(bits) - 1);
        let folded = Known {
            value: self.binary("arith.xori", x.value, sign, None),
            range: Range::new(0, x.range.hi.max(!x.range.lo)),
        };
        let quotient = self.natural_quotient(folded, divisor, bits, varies);
        self.binary("arith.xori", quotient, sign, None)
    }

    fn natural_quotient(&mut self, x: Known<'a>, divisor: i128, bits: u32, varies: bool) -> Value<'a> {
        if bits == 32 {
            let (low, high) = (reciprocal(divisor, x.range.hi, 0), reciprocal(divisor, x.range.hi, 32));
            // The high half of a product needs no shift. AMD's vector unit gives it at full rate
            // only for 24-bit operands.
            let is_slow =
                varies && self.target.is_some_and(Target::is_amd) && high.0.max(x.range.hi) >= 1 << 24;
            if low.0 * x.range.hi < 1 << 32 && low.1 < 32 && (high.1 > 32 || is_slow) {
                let product = self.scaled(x, low.0);
                return self.with_constant("arith.shrui", product.value, low.1.into());
            }
            let (multiplier, shift) = high;
            if multiplier < 1 << 32 && shift < 64 {
                let wide = Known { value: self.convert(x, self.context().int(64)), range: x.range };
                let product = self.scaled(wide, multiplier);
                let quotient = self.with_constant("arith.shrui", product.value, shift.into());
                return self.unary("arith.trunci", quotient, x.value.ty());
            }
        }
        // The back ends' general sequence is as short as any.
        self.with_constant("arith.divui", x.value, divisor)
    }

    /// The terms and constant of a sum, with `x % c` as `x - c * (x / c)` so that coefficients
    /// merge. A mask stays where that saves no term.
    pub fn without_remainders(&mut self, expr: Expr) -> (Terms, i128) {
        let sum = self.facts.algebra.sum(expr).clone();
        let (mut terms, mut constant): (Terms, _) = (
            sum.terms.iter().map(|&(atom, factor)| (self.facts.algebra.single(atom), factor)).collect(),
            sum.constant,
        );
        let mut masks = Vec::new();
        loop {
            let remainders =
                terms.iter().filter_map(|&(term, factor)| match self.facts.algebra.as_atom(term)? {
                    Atom::Remainder(dividend, divisor) if !masks.contains(&term) => {
                        Some((term, factor, dividend, divisor))
                    }
                    _ => None,
                });
            let Some((term, factor, dividend, divisor)) =
                remainders.min_by_key(|found| found.3.count_ones() == 1)
            else {
                return (terms, constant);
            };
            let (mut expanded, mut expanded_constant) = (terms.clone(), constant);
            add_term(&mut expanded, term, -factor);
            let quotient = self.facts.algebra.plain_quotient(dividend, divisor);
            // Only the low 64 bits of a factor ever reach a register.
            let low = |number: i128| i128::from(number as i64);
            for (part, factor) in
                [(dividend, low(factor)), (quotient, low(low(factor).wrapping_mul(-divisor)))]
            {
                // A dividend of several terms is in a register anyway.
                let sum = self.facts.algebra.sum(part).clone();
                let is_present = |emitter: &mut Self, atom| {
                    let single = emitter.facts.algebra.single(atom);
                    expanded.iter().any(|term| term.0 == single)
                };
                if sum.terms.len() > 1 && !sum.terms.iter().all(|term| is_present(self, term.0)) {
                    add_term(&mut expanded, part, factor);
                    continue;
                }
                sum.terms.iter().for_each(|&(atom, k)| {
                    add_term(&mut expanded, self.facts.algebra.single(atom), low(k.wrapping_mul(factor)))
                });
                expanded_constant = low(expanded_constant.wrapping_add(sum.constant.wrapping_mul(factor)));
            }
            if divisor.count_ones() == 1 && expanded.len() > terms.len() {
                masks.push(term);
            } else {
                (terms, constant) = (expanded, expanded_constant);
            }
        }
    }
}
