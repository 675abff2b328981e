//! Sums of atoms, interned so that equal expressions have one name.

use super::Range;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use warpbound_ir::Value;

/// An interned [`Sum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);

/// An interned [`Atom`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AtomId(u32);

/// What a sum cannot take apart. Every atom but a product fits a signed 64-bit integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Atom<'a> {
    /// A value of the IR, read as signed.
    Value(Value<'a>),
    /// A run-time size of a memref.
    Size(Value<'a>, usize),
    /// A run-time stride of a memref.
    Stride(Value<'a>, usize),
    /// The run-time offset of a memref.
    Offset(Value<'a>),
    /// Divided by a constant above one, rounding down.
    Quotient(Expr, i128),
    /// What that division leaves, never negative.
    Remainder(Expr, i128),
    /// A product of two non-constants.
    Product(Expr, Expr),
    /// The low 64 bits, read as signed.
    Wrapped(Expr),
    /// The lesser.
    Min(Expr, Expr),
    /// The greater.
    Max(Expr, Expr),
}

/// A constant plus multiples of atoms.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// The constant.
    pub constant: i128,
    /// Sorted by atom, with no zero coefficient.
    pub terms: SmallVec<[(AtomId, i128); 3]>,
}

impl Sum {
    /// Adds a multiple of another sum.
    pub fn add_scaled(&mut self, other: &Self, factor: i128) {
        self.constant += other.constant * factor;
        for &(atom, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(i) => self.terms[i].1 += coefficient * factor,
                Err(i) => self.terms.insert(i, (atom, coefficient * factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// Whether multiplying by any 64-bit number leaves room in 128 bits.
    pub fn is_scalable(&self) -> bool {
        let small = |number: i128| number.abs() <= 1 << 62;
        small(self.constant) && self.terms.iter().all(|term| small(term.1))
    }
}

#[derive(Clone, Copy)]
struct Traits {
    range: Range,
    /// How deep atoms nest.
    depth: u32,
    /// Whether the threads of a block may disagree. It only guides the order of additions.
    varies: bool,
}

/// Owns expressions, and simplifies them as they are made.
#[derive(Default)]
pub struct Algebra<'a> {
    atoms: Vec<(Atom<'a>, Traits)>,
    sums: Vec<(Sum, Traits)>,
    atom_ids: FxHashMap<Atom<'a>, AtomId>,
    sum_ids: FxHashMap<Sum, Expr>,
}

impl<'a> Algebra<'a> {
    /// The sum that `expr` names.
    pub fn sum(&self, expr: Expr) -> &Sum {
        &self.sums[expr.0 as usize].0
    }

    /// The atom that `id` names.
    pub fn atom(&self, id: AtomId) -> Atom<'a> {
        self.atoms[id.0 as usize].0
    }

    /// The values that `expr` can take.
    pub fn range(&self, expr: Expr) -> Range {
        self.sums[expr.0 as usize].1.range
    }

    /// Whether the threads of a block may disagree on `expr`.
    pub fn varies(&self, expr: Expr) -> bool {
        self.sums[expr.0 as usize].1.varies
    }

    pub(super) fn depth(&self, expr: Expr) -> u32 {
        self.sums[expr.0 as usize].1.depth
    }

    /// The atom that `expr` is, if it is just one.
    pub fn as_atom(&self, expr: Expr) -> Option<Atom<'a>> {
        match *self.sum(expr) {
            Sum { constant: 0, ref terms } if terms.len() == 1 && terms[0].1 == 1 => {
                Some(self.atom(terms[0].0))
            }
            _ => None,
        }
    }

    /// A constant.
    pub fn constant(&mut self, value: impl Into<i128>) -> Expr {
        self.intern(Sum { constant: value.into(), terms: SmallVec::new() })
    }

    /// One atom as an expression.
    pub fn single(&mut self, atom: AtomId) -> Expr {
        self.intern(Sum { constant: 0, terms: smallvec![(atom, 1)] })
    }

    /// An atom that stands for something in the IR. Its first range counts.
    pub fn leaf(&mut self, atom: Atom<'a>, range: Range, varies: bool) -> Expr {
        self.intern_atom(atom, Traits { range, depth: 0, varies })
    }

    pub(super) fn derived(&mut self, atom: Atom<'a>, range: Range, from: &[Expr]) -> Expr {
        let depth = from.iter().map(|&expr| self.depth(expr)).max().unwrap_or(0) + 1;
        self.intern_atom(atom, Traits { range, depth, varies: from.iter().any(|&expr| self.varies(expr)) })
    }

    fn intern_atom(&mut self, atom: Atom<'a>, traits: Traits) -> Expr {
        if let Some(value) = traits.range.constant() {
            return self.constant(value);
        }
        let id = *self.atom_ids.entry(atom).or_insert_with(|| {
            self.atoms.push((atom, traits));
            AtomId(self.atoms.len() as u32 - 1)
        });
        self.single(id)
    }

    pub(super) fn range_of_sum(&self, sum: &Sum) -> Range {
        let term = |&(atom, coefficient): &(AtomId, i128)| {
            self.atoms[atom.0 as usize].1.range.times(Range::exactly(coefficient))
        };
        sum.terms.iter().map(term).fold(Range::exactly(sum.constant), Range::plus)
    }

    /// The name of a sum, as it stands.
    pub fn intern(&mut self, sum: Sum) -> Expr {
        if let Some(&expr) = self.sum_ids.get(&sum) {
            return expr;
        }
        let parts = || sum.terms.iter().map(|term| self.atoms[term.0.0 as usize].1);
        let depth = parts().map(|part| part.depth).max().unwrap_or(0);
        let traits =
            Traits { range: self.range_of_sum(&sum), depth, varies: parts().any(|part| part.varies) };
        let expr = Expr(self.sums.len() as u32);
        self.sums.push((sum.clone(), traits));
        self.sum_ids.insert(sum, expr);
        expr
    }

    /// `left + factor * right`, for a factor of at most 2^63 either way.
    pub fn add_scaled(&mut self, left: Expr, right: Expr, factor: i128) -> Expr {
        let (left, right) = (self.scalable(left), self.scalable(right));
        let mut sum = self.sum(left).clone();
        sum.add_scaled(self.sum(right), factor);
        self.join_remainders(&mut sum);
        self.intern(sum)
    }

    /// Hides huge coefficients in a product with one, so that arithmetic on them cannot overflow.
    fn scalable(&mut self, expr: Expr) -> Expr {
        if self.sum(expr).is_scalable()
            || (self.sum(expr).terms.is_empty() && self.range(expr).within(Range::signed(64)))
        {
            return expr;
        }
        let one = self.constant(1);
        let atom = Atom::Product(expr, one);
        // Not even a constant may fold back.
        self.derived(atom, self.range(expr).plus(Range::new(0, 1)), &[expr])
    }

    /// `left + right`.
    pub fn add(&mut self, left: Expr, right: Expr) -> Expr {
        self.add_scaled(left, right, 1)
    }

    /// `left - right`.
    pub fn sub(&mut self, left: Expr, right: Expr) -> Expr {
        self.add_scaled(left, right, -1)
    }

    /// `expr + constant`.
    pub fn offset(&mut self, expr: Expr, constant: i128) -> Expr {
        let constant = self.constant(constant);
        self.add(expr, constant)
    }

    /// `factor * expr`.
    pub fn scale(&mut self, expr: Expr, factor: i128) -> Expr {
        let zero = self.constant(0);
        self.add_scaled(zero, expr, factor)
    }

    /// `left * right`.
    pub fn mul(&mut self, left: Expr, right: Expr) -> Expr {
        let factor = |expr| self.range(expr).constant().filter(|c| c.abs() <= 1 << 63);
        match (factor(left), factor(right)) {
            (_, Some(factor)) => self.scale(left, factor),
            (Some(factor), _) => self.scale(right, factor),
            _ => {
                let range = self.range(left).times(self.range(right));
                self.derived(Atom::Product(left.min(right), left.max(right)), range, &[left, right])
            }
        }
    }

    /// What a 64-bit register holds of `expr`.
    pub fn wrap(&mut self, expr: Expr) -> Expr {
        let range = self.range(expr);
        if range.within(Range::signed(64)) {
            expr
        } else {
            self.derived(Atom::Wrapped(expr), range.wrapped(64), &[expr])
        }
    }

    /// The range of `left - right`, which knows what the two have in common, also inside a `min`
    /// or `max`.
    pub fn difference(&mut self, left: Expr, right: Expr) -> Range {
        let difference = self.sub(left, right);
        self.range_through_extremes(difference, 3).refined(self.range(left).minus(self.range(right)))
    }

    fn range_through_extremes(&mut self, expr: Expr, budget: u32) -> Range {
        let (range, sum) = (self.range(expr), self.sum(expr));
        let extreme = sum.terms.iter().find_map(|&(atom, coefficient)| match self.atom(atom) {
            Atom::Min(a, b) => Some((atom, coefficient, [a, b], coefficient > 0)),
            Atom::Max(a, b) => Some((atom, coefficient, [a, b], coefficient < 0)),
            _ => None,
        });
        let Some((atom, coefficient, choices, is_min)) = extreme.filter(|_| budget > 0 && sum.is_scalable())
        else {
            return range;
        };
        let atom = self.single(atom);
        let rest = self.add_scaled(expr, atom, -coefficient);
        let [a, b] = choices.map(|choice| {
            let chosen = self.add_scaled(rest, choice, coefficient);
            self.range_through_extremes(chosen, budget - 1)
        });
        let pick = if is_min { i128::min } else { i128::max };
        range.refined(Range::new(pick(a.lo, b.lo), pick(a.hi, b.hi)))
    }

    /// The lesser of two 64-bit values.
    pub fn min(&mut self, left: Expr, right: Expr) -> Expr {
        self.extreme(left, right, true)
    }

    /// The greater of two 64-bit values.
    pub fn max(&mut self, left: Expr, right: Expr) -> Expr {
        self.extreme(left, right, false)
    }

    fn extreme(&mut self, left: Expr, right: Expr, is_min: bool) -> Expr {
        let difference = self.difference(left, right);
        if difference.hi <= 0 || difference.lo >= 0 {
            return if (difference.hi <= 0) == is_min { left } else { right };
        }
        let (a, b, first, second) = (self.range(left), self.range(right), left.min(right), left.max(right));
        let (atom, pick): (_, fn(_, _) -> _) = if is_min {
            (Atom::Min(first, second), i128::min)
        } else {
            (Atom::Max(first, second), i128::max)
        };
        self.derived(atom, Range::new(pick(a.lo, b.lo), pick(a.hi, b.hi)), &[left, right])
    }
}
