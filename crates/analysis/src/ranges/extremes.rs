//! The lesser and the greater of two expressions, and how far apart two are.

use super::{
    algebra::Algebra,
    expr::{Atom, AtomId, Expr, Term},
    range::Range,
};

/// How many `min` and `max` atoms a difference looks into. Each doubles the work.
const MOST_EXTREMES: u32 = 3;

/// Which of two values is taken.
#[derive(Clone, Copy)]
enum Extreme {
    Lesser,
    Greater,
}

impl Extreme {
    fn range(self, left: Range, right: Range) -> Range {
        match self {
            Self::Lesser => left.lesser(right),
            Self::Greater => left.greater(right),
        }
    }
}

/// A term of a sum whose atom is a `min` or `max`.
struct ExtremeTerm {
    atom: AtomId,
    coefficient: i128,
    /// What the atom chooses between.
    choices: [Expr; 2],
    /// Which of the two possible sums the whole is. A negative coefficient turns the order round.
    of_sum: Extreme,
}

impl Algebra<'_> {
    /// The lesser of two 64-bit values.
    pub fn min(&mut self, left: Expr, right: Expr) -> Expr {
        self.extreme(Extreme::Lesser, left, right)
    }

    /// The greater of two 64-bit values.
    pub fn max(&mut self, left: Expr, right: Expr) -> Expr {
        self.extreme(Extreme::Greater, left, right)
    }

    /// The range of `left - right`, which knows what the two have in common, also inside a `min`
    /// or `max`. So `min(i + 8, n) - i` is at most 8, whatever `i` is.
    pub fn difference(&mut self, left: Expr, right: Expr) -> Range {
        let difference = self.sub(left, right);
        let by_ranges = self.range(left).minus(self.range(right));
        self.range_through_extremes(difference, MOST_EXTREMES).refined(by_ranges)
    }

    fn extreme(&mut self, extreme: Extreme, left: Expr, right: Expr) -> Expr {
        let difference = self.difference(left, right);
        // Sorted, so that `min(a, b)` and `min(b, a)` are one atom.
        let first = left.min(right);
        let second = left.max(right);
        let atom = match extreme {
            Extreme::Lesser if difference.hi <= 0 => return left,
            Extreme::Lesser if difference.lo >= 0 => return right,
            Extreme::Lesser => Atom::Min(first, second),
            Extreme::Greater if difference.hi <= 0 => return right,
            Extreme::Greater if difference.lo >= 0 => return left,
            Extreme::Greater => Atom::Max(first, second),
        };
        self.derived(atom, extreme.range(self.range(left), self.range(right)), &[left, right])
    }

    /// The range of `expr`, taking `rest + min(a, b)` as `min(rest + a, rest + b)` so that terms cancel.
    fn range_through_extremes(&mut self, expr: Expr, budget: u32) -> Range {
        let range = self.range(expr);
        if budget == 0 || !self.sum(expr).is_scalable() {
            return range;
        }
        let Some(term) = self.first_extreme_term(expr) else { return range };
        let atom = self.single(term.atom);
        let rest = self.add_scaled(expr, atom, -term.coefficient);
        let [with_first, with_second] = term.choices.map(|choice| {
            let chosen = self.add_scaled(rest, choice, term.coefficient);
            self.range_through_extremes(chosen, budget - 1)
        });
        range.refined(term.of_sum.range(with_first, with_second))
    }

    fn first_extreme_term(&self, expr: Expr) -> Option<ExtremeTerm> {
        self.sum(expr).terms.iter().find_map(|&Term { atom, coefficient }| {
            let term = |choices, of_sum| Some(ExtremeTerm { atom, coefficient, choices, of_sum });
            match self.atom(atom) {
                Atom::Min(a, b) if coefficient > 0 => term([a, b], Extreme::Lesser),
                Atom::Min(a, b) => term([a, b], Extreme::Greater),
                Atom::Max(a, b) if coefficient > 0 => term([a, b], Extreme::Greater),
                Atom::Max(a, b) => term([a, b], Extreme::Lesser),
                _ => None,
            }
        })
    }
}
