//! Code for sums: sharing what other sums compute, in an order that loops and warps can reuse.

use crate::{
    divide::{Terms, add_term},
    emit::{Emitter, Known},
};
use warpbound_analysis::ranges::{Expr, Range, Sum};
use warpbound_ir::Value;

/// How many sums with the same first atom are kept as candidates.
const MOST_CANDIDATES: usize = 6;

impl<'a> Emitter<'a> {
    /// Notes that a sum is computed anyway, so that others may build on it.
    pub fn offer(&mut self, expr: Expr) {
        let sum = self.facts.algebra.sum(expr);
        if sum.terms.len() < 2 || !sum.is_scalable() {
            return;
        }
        let (first, variable) = (sum.terms[0].0, Sum { constant: 0, terms: sum.terms.clone() });
        let (first, variable) = (self.facts.algebra.single(first), self.facts.algebra.intern(variable));
        let known = self.offered.entry(first).or_default();
        if !known.contains(&variable) {
            known.drain(..known.len().saturating_sub(MOST_CANDIDATES - 1));
            known.push(variable);
        }
    }

    fn terms_of(&mut self, expr: Expr) -> Terms {
        self.facts
            .algebra
            .sum(expr)
            .terms
            .clone()
            .into_iter()
            .map(|(atom, factor)| (self.facts.algebra.single(atom), factor))
            .collect()
    }

    /// Replaces terms by a multiple of an offered sum wherever that covers some exactly.
    fn share(&mut self, whole: Expr, terms: &mut Terms) {
        loop {
            let candidates: Vec<_> = terms
                .iter()
                .flat_map(|&(first, factor)| {
                    self.offered.get(&first).into_iter().flatten().map(move |&sum| (sum, factor))
                })
                .collect();
            let covering = candidates.into_iter().filter_map(|(sum, first_factor)| {
                let parts = self.terms_of(sum);
                let multiple = Some(first_factor / parts[0].1).filter(|multiple| multiple.abs() < 1 << 62)?;
                let is_covered =
                    parts.iter().all(|&(part, factor)| terms.contains(&(part, factor * multiple)));
                // A sum may build on a smaller one only, or two could wait for each other.
                let is_smaller = parts.len() < self.facts.algebra.sum(whole).terms.len()
                    || multiple.abs() > 1
                    || self.facts.algebra.sum(whole).constant != 0;
                (is_covered && is_smaller && sum != whole).then_some((sum, multiple, parts))
            });
            let Some((sum, multiple, parts)) = covering.max_by_key(|found| (found.2.len(), -found.1.abs()))
            else {
                return;
            };
            terms.retain(|term| parts.iter().all(|part| part.0 != term.0));
            add_term(terms, sum, multiple);
        }
    }

    /// Takes a common factor out of the terms that a whole block shares, if that leaves one of them
    /// bare: the rest is then likely the same in other addresses.
    fn factor_uniform_terms(&mut self, terms: &mut Terms) {
        let algebra = &mut self.facts.algebra;
        let is_uniform = |term: &(Expr, i128)| !algebra.varies(term.0) && algebra.as_atom(term.0).is_some();
        let (uniform, rest): (Terms, Terms) = terms.iter().copied().partition(is_uniform);
        let Some(factor @ 2..0x1_0000_0000) = uniform.iter().map(|term| term.1).min() else { return };
        let loops = |emitter: &mut Self, term: Expr| {
            let value = emitter.emit(term, 32).value;
            emitter.places.loops_around(value)
        };
        if uniform.len() > 1
            && uniform.iter().all(|term| term.1 % factor == 0 && term.1 < 1 << 32)
            && uniform.iter().all(|term| loops(self, term.0) == 0)
        {
            let mut reduced = Sum::default();
            uniform
                .iter()
                .for_each(|term| reduced.add_scaled(self.facts.algebra.sum(term.0), term.1 / factor));
            *terms = rest;
            terms.push((self.facts.algebra.intern(reduced), factor));
        }
    }

    pub fn sum(&mut self, expr: Expr, bits: u32) -> Value<'a> {
        let (mut terms, constant) = self.without_remainders(expr);
        if bits == 32 {
            self.share(expr, &mut terms);
            self.factor_uniform_terms(&mut terms);
            self.offer(expr);
        }
        let mut parts: Vec<_> = terms
            .into_iter()
            .map(|(term, factor)| (self.emit(term, bits), factor, self.facts.algebra.varies(term)))
            .collect();
        // Partial sums that a loop or a whole block can share come first.
        parts.sort_by_key(|&(part, factor, varies)| {
            (self.places.loops_around(part.value), varies, factor < 0)
        });
        if constant != 0 || parts.is_empty() {
            let value = self.constant(self.register(bits), constant);
            let position = if parts.first().is_some_and(|part| part.1 < 0) { 0 } else { parts.len() };
            parts.insert(position, (Known { value, range: Range::exactly(constant) }, 1, false));
        }
        let mut total = self.scaled(parts[0].0, parts[0].1);
        for (i, &(part, factor, _)) in parts.iter().enumerate().skip(1) {
            let (name, part) =
                if factor == -1 { ("arith.subi", part) } else { ("arith.addi", self.scaled(part, factor)) };
            let range =
                if factor == -1 { total.range.minus(part.range) } else { total.range.plus(part.range) };
            // The whole may have a tighter range than its parts show, unless a factor was cut.
            let is_whole = i + 1 == parts.len() && self.range(expr).within(range) && range.fits(63);
            total = self.arithmetic(name, total, part, if is_whole { self.range(expr) } else { range });
        }
        total.value
    }
}
