//! Code for sums: sharing what other sums compute, in an order that loops and warps can reuse.

use crate::{
    emitter::Emitter,
    registers::{Register, Width},
    terms::{Term, Terms},
};
use warpbound_analysis::ranges::{Expr, Facts, Range, Sum};
use warpbound_ir::{Op, Value};
use warpbound_ops::{OpKind, arith, prelude::*};

/// How many sums with the same first atom are kept as candidates.
const MOST_CANDIDATES: usize = 6;

/// An offered sum is not multiplied by this or more, so that its coefficients cannot overflow.
const HUGE_MULTIPLE: i128 = 1 << 62;

/// A term whose expression is in a register.
#[derive(Clone, Copy)]
struct Addend<'a> {
    register: Register<'a>,
    factor: i128,
    /// Whether the threads of a block may disagree on it.
    varies: bool,
}

/// A multiple of an offered sum that equals some of the terms of another.
struct Cover {
    sum: Expr,
    multiple: i128,
    /// The offered sum's own terms.
    parts: Terms,
}

/// Adding up.
impl<'a> Emitter<'a> {
    /// A register that holds the low bits of a sum.
    pub fn sum(&mut self, expr: Expr, width: Width) -> Value<'a> {
        let mut terms = self.without_remainders(expr);
        if width == Width::Bits32 {
            self.share(expr, &mut terms);
            self.factor_uniform_terms(&mut terms);
            self.offer(expr);
        }
        let addends = self.ordered_addends(&terms, width);
        self.add_up(&addends, self.range(expr))
    }

    /// The terms and the constant in registers, in the order to add them in. Never empty.
    fn ordered_addends(&mut self, terms: &Terms, width: Width) -> Vec<Addend<'a>> {
        let mut addends = Vec::with_capacity(terms.list.len() + 1);
        for &Term { expr, factor } in &terms.list {
            addends.push(Addend {
                register: self.emit(expr, width),
                factor,
                varies: self.facts.algebra.varies(expr),
            });
        }
        // Partial sums that a loop or a whole block can share come first.
        addends.sort_by_key(|addend| {
            (self.places.loops_around(addend.register.value), addend.varies, addend.factor < 0)
        });
        if terms.constant != 0 || addends.is_empty() {
            let value = self.constant(width.ty(self.context()), terms.constant);
            let register = Register { value, range: Range::exactly(terms.constant) };
            let constant = Addend { register, factor: 1, varies: false };
            // The constant comes last, unless it gives a negative first term something to be taken from.
            if addends.first().is_some_and(|first| first.factor < 0) {
                addends.insert(0, constant);
            } else {
                addends.push(constant);
            }
        }
        addends
    }

    /// The sum of `addends`, whose values lie in `whole`.
    fn add_up(&mut self, addends: &[Addend<'a>], whole: Range) -> Value<'a> {
        let mut total = self.scaled(addends[0].register, addends[0].factor);
        for (position, &Addend { register, factor, .. }) in addends.iter().enumerate().skip(1) {
            // The whole may have a tighter range than its parts show, unless a factor was cut to 64 bits.
            let is_last = position + 1 == addends.len();
            let tightened =
                |range: Range| if is_last && whole.within(range) && range.fits(63) { whole } else { range };
            total = if factor == -1 {
                self.arithmetic(
                    OpKind::ArithSubi,
                    total,
                    register,
                    tightened(total.range.minus(register.range)),
                )
            } else {
                let scaled = self.scaled(register, factor);
                self.arithmetic(OpKind::ArithAddi, total, scaled, tightened(total.range.plus(scaled.range)))
            };
        }
        total.value
    }

    /// Takes a common factor out of the terms that a whole block shares, if that leaves one of them
    /// bare: the rest is then likely the same in other addresses. `64a + 4b + t` is `4 * (16a + b) + t`.
    fn factor_uniform_terms(&mut self, terms: &mut Terms) {
        let algebra = &self.facts.algebra;
        let is_uniform = |term: &Term| !algebra.varies(term.expr) && algebra.as_atom(term.expr).is_some();
        let (uniform, others): (Vec<_>, Vec<_>) = terms.list.iter().copied().partition(is_uniform);
        let Some(common) = uniform.iter().map(|term| term.factor).min() else { return };
        let is_multiple = |term: &Term| term.factor % common == 0 && term.factor <= u32::MAX.into();
        if common < 2 || uniform.len() < 2 || !uniform.iter().all(is_multiple) {
            return;
        }
        if !uniform.iter().all(|term| self.is_outside_loops(term.expr)) {
            return;
        }
        let mut reduced = Sum::default();
        for term in uniform {
            reduced.add_scaled(self.facts.algebra.sum(term.expr), term.factor / common);
        }
        terms.list = others;
        terms.list.push(Term { expr: self.facts.algebra.intern(reduced), factor: common });
    }

    /// Emits `expr`, and tells whether its code landed outside every loop.
    fn is_outside_loops(&mut self, expr: Expr) -> bool {
        let register = self.emit(expr, Width::Bits32);
        self.places.loops_around(register.value) == 0
    }
}

/// Building on other sums. After `i = 128b + t`, the sum `512b + 4t + 1` is `4i + 1`.
impl<'a> Emitter<'a> {
    /// Offers the sides of every comparison that is not decided, since those are computed anyway.
    pub fn offer_compared_sums(&mut self, function: Op<'a>) {
        for comparison in function.find_all::<arith::Cmpi>() {
            if Facts::covers(comparison.lhs()) && self.facts.range(comparison.result()).constant().is_none() {
                let left = self.facts.expr(comparison.lhs());
                let right = self.facts.expr(comparison.rhs());
                self.offer(left);
                self.offer(right);
            }
        }
    }

    /// Notes that a sum is computed anyway, so that others may build on all of it but its constant.
    fn offer(&mut self, expr: Expr) {
        let algebra = &mut self.facts.algebra;
        let sum = algebra.sum(expr);
        let [first, _, ..] = sum.terms[..] else { return };
        if !sum.is_scalable() {
            return;
        }
        let without_constant = Sum { constant: 0, terms: sum.terms.clone() };
        let candidates = self.offered.entry(algebra.single(first.atom)).or_default();
        let offered = algebra.intern(without_constant);
        if candidates.contains(&offered) {
            return;
        }
        if candidates.len() == MOST_CANDIDATES {
            candidates.remove(0);
        }
        candidates.push(offered);
    }

    /// Replaces terms of `whole` by a multiple of an offered sum wherever that covers some exactly.
    fn share(&mut self, whole: Expr, terms: &mut Terms) {
        while let Some(cover) = self.best_cover(whole, terms) {
            terms.list.retain(|term| !cover.parts.has(term.expr));
            terms.add(cover.sum, cover.multiple);
        }
    }

    /// The cover of the most terms, and among those the one with the smallest multiple.
    fn best_cover(&mut self, whole: Expr, terms: &Terms) -> Option<Cover> {
        let mut covers = Vec::new();
        for term in &terms.list {
            for sum in self.offered.get(&term.expr).cloned().unwrap_or_default() {
                let parts = Terms::of(&mut self.facts.algebra, sum);
                let multiple = term.factor / parts.list[0].factor;
                let cover = Cover { sum, multiple, parts };
                if cover.is_among(terms) && self.is_smaller(&cover, whole) {
                    covers.push(cover);
                }
            }
        }
        covers.into_iter().max_by_key(|cover| (cover.parts.list.len(), -cover.multiple.abs()))
    }

    /// A sum may build on a smaller one only, or two could wait for each other.
    fn is_smaller(&self, cover: &Cover, whole: Expr) -> bool {
        let sum = self.facts.algebra.sum(whole);
        let leaves_work =
            cover.parts.list.len() < sum.terms.len() || cover.multiple.abs() > 1 || sum.constant != 0;
        cover.sum != whole && leaves_work
    }
}

impl Cover {
    /// Whether `terms` has each of its parts, times its multiple.
    fn is_among(&self, terms: &Terms) -> bool {
        let is_present =
            |part: &Term| terms.list.contains(&Term { factor: part.factor * self.multiple, ..*part });
        self.multiple.abs() < HUGE_MULTIPLE && self.parts.list.iter().all(is_present)
    }
}
