//! Interning, so that equal expressions have one name; and sums and products of expressions.

use super::{
    expr::{Atom, AtomId, Expr, Sum, Term},
    range::Range,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The greatest magnitude of a constant that an expression may be scaled by.
const MOST_FACTOR: i128 = 1 << 63;

/// Owns expressions, and simplifies them as they are made.
#[derive(Default)]
pub struct Algebra<'a> {
    atoms: Vec<Interned<Atom<'a>>>,
    sums: Vec<Interned<Sum>>,
    atom_ids: FxHashMap<Atom<'a>, AtomId>,
    sum_ids: FxHashMap<Sum, Expr>,
}

/// An atom or a sum, with what is worked out once about it.
struct Interned<T> {
    item: T,
    range: Range,
    /// How deep atoms nest in it: 0 for `x + 1`, and 2 for `x / 4 % 3`.
    depth: u32,
    /// Whether the threads of a block may disagree. It only guides the order of additions.
    varies: bool,
}

/// Reading expressions.
impl<'a> Algebra<'a> {
    /// The sum that `expr` names.
    pub fn sum(&self, expr: Expr) -> &Sum {
        &self.interned_sum(expr).item
    }

    /// The atom that `id` names.
    pub fn atom(&self, id: AtomId) -> Atom<'a> {
        self.interned_atom(id).item
    }

    /// The values that `expr` can take.
    pub fn range(&self, expr: Expr) -> Range {
        self.interned_sum(expr).range
    }

    /// The values that an atom can take.
    pub fn range_of_atom(&self, id: AtomId) -> Range {
        self.interned_atom(id).range
    }

    /// Whether the threads of a block may disagree on `expr`.
    pub fn varies(&self, expr: Expr) -> bool {
        self.interned_sum(expr).varies
    }

    /// The atom that `expr` is, if it is just one.
    pub fn as_atom(&self, expr: Expr) -> Option<Atom<'a>> {
        let sum = self.sum(expr);
        match sum.terms[..] {
            [Term { atom, coefficient: 1 }] if sum.constant == 0 => Some(self.atom(atom)),
            _ => None,
        }
    }

    /// How deep atoms nest in `expr`.
    pub fn depth(&self, expr: Expr) -> u32 {
        self.interned_sum(expr).depth
    }

    /// The values of a sum, if its atoms are independent of each other.
    pub(super) fn range_of_sum(&self, sum: &Sum) -> Range {
        let mut range = Range::exactly(sum.constant);
        for &Term { atom, coefficient } in &sum.terms {
            range = range.plus(self.range_of_atom(atom).times(Range::exactly(coefficient)));
        }
        range
    }

    fn interned_sum(&self, expr: Expr) -> &Interned<Sum> {
        &self.sums[expr.position as usize]
    }

    fn interned_atom(&self, id: AtomId) -> &Interned<Atom<'a>> {
        &self.atoms[id.position as usize]
    }
}

/// Naming expressions.
impl<'a> Algebra<'a> {
    /// A constant.
    pub fn constant(&mut self, value: impl Into<i128>) -> Expr {
        self.intern(Sum { constant: value.into(), terms: SmallVec::new() })
    }

    /// One atom as an expression.
    pub fn single(&mut self, atom: AtomId) -> Expr {
        self.intern(Sum { constant: 0, terms: smallvec![Term { atom, coefficient: 1 }] })
    }

    /// A leaf that all threads of a block agree on. The range that it is first given counts.
    pub fn uniform_leaf(&mut self, atom: Atom<'a>, range: Range) -> Expr {
        self.intern_atom(Interned { item: atom, range, depth: 0, varies: false })
    }

    /// A leaf that the threads of a block may disagree on. The range that it is first given counts.
    pub fn varying_leaf(&mut self, atom: Atom<'a>, range: Range) -> Expr {
        self.intern_atom(Interned { item: atom, range, depth: 0, varies: true })
    }

    /// An atom that is computed from `inputs`.
    pub(super) fn derived(&mut self, atom: Atom<'a>, range: Range, inputs: &[Expr]) -> Expr {
        let depth = inputs.iter().map(|&input| self.depth(input)).max().unwrap_or(0) + 1;
        let varies = inputs.iter().any(|&input| self.varies(input));
        self.intern_atom(Interned { item: atom, range, depth, varies })
    }

    /// The name of a sum, as it stands.
    pub fn intern(&mut self, sum: Sum) -> Expr {
        if let Some(&expr) = self.sum_ids.get(&sum) {
            return expr;
        }
        let range = self.range_of_sum(&sum);
        let depth = sum.atoms().map(|atom| self.interned_atom(atom).depth).max().unwrap_or(0);
        let varies = sum.atoms().any(|atom| self.interned_atom(atom).varies);
        let expr = Expr { position: self.sums.len() as u32 };
        self.sums.push(Interned { item: sum.clone(), range, depth, varies });
        self.sum_ids.insert(sum, expr);
        expr
    }

    /// An atom that can have only one value is that constant instead.
    fn intern_atom(&mut self, atom: Interned<Atom<'a>>) -> Expr {
        if let Some(value) = atom.range.constant() {
            return self.constant(value);
        }
        let unused = AtomId { position: self.atoms.len() as u32 };
        let id = *self.atom_ids.entry(atom.item).or_insert(unused);
        if id == unused {
            self.atoms.push(atom);
        }
        self.single(id)
    }
}

/// Arithmetic over the mathematical integers.
impl Algebra<'_> {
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

    /// `left + factor * right`, for a factor of at most 2^63 either way.
    pub fn add_scaled(&mut self, left: Expr, right: Expr, factor: i128) -> Expr {
        let left = self.scalable(left);
        let right = self.scalable(right);
        let mut sum = self.sum(left).clone();
        sum.add_scaled(self.sum(right), factor);
        self.join_remainders(&mut sum);
        self.intern(sum)
    }

    /// `left * right`.
    pub fn mul(&mut self, left: Expr, right: Expr) -> Expr {
        if let Some(factor) = self.as_factor(right) {
            return self.scale(left, factor);
        }
        if let Some(factor) = self.as_factor(left) {
            return self.scale(right, factor);
        }
        // Sorted, so that `a * b` and `b * a` are one atom.
        let product = Atom::Product(left.min(right), left.max(right));
        self.derived(product, self.range(left).times(self.range(right)), &[left, right])
    }

    /// What a 64-bit register holds of `expr`.
    pub fn wrap(&mut self, expr: Expr) -> Expr {
        let range = self.range(expr);
        if range.within(Range::INDEX) {
            return expr;
        }
        let flat = self.without_inner_wraps(expr);
        if self.range(flat).within(Range::INDEX) {
            return flat;
        }
        self.derived(Atom::Wrapped(flat), range.wrapped(64), &[flat])
    }

    /// An expression with the same low 64 bits. A term's own wrapping does not change those, so it is
    /// dropped where that makes the sum no longer. A chain such as `wrap(wrap(x + n) + n)` then stays
    /// as short as `wrap(x + 2n)`.
    fn without_inner_wraps(&mut self, expr: Expr) -> Expr {
        let mut flat = expr;
        for Term { atom, coefficient } in self.sum(expr).terms.clone() {
            let Atom::Wrapped(inner) = self.atom(atom) else { continue };
            if coefficient.abs() > MOST_FACTOR
                || !self.sum(flat).is_scalable()
                || !self.sum(inner).is_scalable()
            {
                continue;
            }
            let wrapped = self.single(atom);
            let others = self.add_scaled(flat, wrapped, -coefficient);
            let unwrapped = self.add_scaled(others, inner, coefficient);
            let sum = self.sum(unwrapped);
            if sum.is_scalable() && sum.terms.len() <= self.sum(flat).terms.len() {
                flat = unwrapped;
            }
        }
        flat
    }

    fn as_factor(&self, expr: Expr) -> Option<i128> {
        self.range(expr).constant().filter(|constant| constant.abs() <= MOST_FACTOR)
    }

    /// Hides huge coefficients in a product with one, so that arithmetic on them cannot overflow.
    fn scalable(&mut self, expr: Expr) -> Expr {
        let sum = self.sum(expr);
        let is_index_constant = sum.terms.is_empty() && self.range(expr).within(Range::INDEX);
        if sum.is_scalable() || is_index_constant {
            return expr;
        }
        let one = self.constant(1);
        // The range is made one too long, or a constant would fold back.
        let range = self.range(expr).plus(Range::new(0, 1));
        self.derived(Atom::Product(expr, one), range, &[expr])
    }
}
