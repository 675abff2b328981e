//! What is known of each integer value: the analysis's state, and the questions that it answers.

use super::{
    algebra::Algebra,
    expr::{Atom, Expr},
    range::Range,
};
use crate::views::{Arithmetic, Mixed};
use rustc_hash::FxHashMap;
use warpbound_ir::{DYNAMIC, Value};
use warpbound_ops::prelude::*;

// Past either of these, a value becomes a leaf, which keeps the work for each op bounded.
const MOST_TERMS: usize = 12;
const MOST_DEPTH: u32 = 8;

/// What is known of the integers inside one op. [`Facts::of`] finds it.
#[derive(Default)]
pub struct Facts<'a> {
    /// Owns the expressions.
    pub algebra: Algebra<'a>,
    /// The expression of each value that has been visited or asked about.
    exprs: FxHashMap<Value<'a>, Expr>,
    /// For a value that was made a leaf although its expression is known, that expression.
    definitions: FxHashMap<Value<'a>, Expr>,
    /// Ranges that leaves will be narrowed to when they are made.
    assumed: FxHashMap<Atom<'a>, Range>,
    /// For each leaf that is always even, how many of its low bits are zero.
    pub(super) leaf_zero_bits: FxHashMap<Value<'a>, u32>,
}

/// What is known of a value that is an atom of its own.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// Its values, before they are cut to its type.
    pub range: Range,
    /// Whether the threads of a block may disagree on it.
    pub varies: bool,
}

/// Asking.
impl<'a> Facts<'a> {
    /// Whether `value` is an integer that has an expression: `index`, or signless of up to 64 bits.
    pub fn covers(value: Value<'a>) -> bool {
        int_bits(value).is_some()
    }

    /// The expression of a value that [`Self::covers`].
    pub fn expr(&mut self, value: Value<'a>) -> Expr {
        if let Some(&expr) = self.exprs.get(&value) {
            return expr;
        }
        // It is an argument of a block, or is defined outside the scope.
        match value.constant() {
            Some(constant) => self.algebra.constant(constant),
            None => self.define_leaf(value, Leaf { range: Range::ANY, varies: false }),
        }
    }

    /// The expression of a constant or an operand.
    pub fn mixed(&mut self, entry: impl Into<Mixed<'a>>) -> Expr {
        match entry.into() {
            Mixed::Constant(constant) => self.algebra.constant(constant),
            Mixed::Dynamic(value) => self.expr(value),
        }
    }

    /// The range of a value that [`Self::covers`], read as signed.
    pub fn range(&mut self, value: Value<'a>) -> Range {
        let expr = self.expr(value);
        self.algebra.range(expr)
    }

    /// How to compute a value that is an atom of its own, if that is known.
    pub fn definition(&self, value: Value<'a>) -> Option<Expr> {
        self.definitions.get(&value).copied()
    }

    /// The size of one dimension of a ranked memref.
    pub fn size(&mut self, memref: Value<'a>, dim: usize) -> Option<Expr> {
        let written = *memref.ty().memref()?.shape.get(dim)?;
        if written != DYNAMIC {
            return Some(self.algebra.constant(written));
        }
        let atom = Atom::Size(memref, dim);
        Some(self.algebra.uniform_leaf(atom, self.with_assumed(atom, Range::SIZE)))
    }

    /// Whether `value` has an expression already, and that varies.
    pub(super) fn is_known_to_vary(&self, value: Value<'a>) -> bool {
        self.exprs.get(&value).is_some_and(|&expr| self.algebra.varies(expr))
    }
}

/// Recording.
impl<'a> Facts<'a> {
    /// Records that a value which was not analysed equals a known one.
    pub fn alias(&mut self, value: Value<'a>, known: Value<'a>) {
        let expr = self.expr(known);
        self.exprs.insert(value, expr);
    }

    /// Records that `value` equals `expr`.
    pub(super) fn define(&mut self, value: Value<'a>, expr: Expr) {
        let range = self.algebra.range(expr);
        // Only an atom can carry a range that is closer than its parts show.
        let is_refined = self.with_assumed(Atom::Value(value), range) != range;
        let is_large =
            self.algebra.sum(expr).terms.len() > MOST_TERMS || self.algebra.depth(expr) > MOST_DEPTH;
        if is_refined || is_large {
            self.definitions.insert(value, expr);
            self.set_zero_bits(value, self.zero_bits(expr));
            self.define_leaf(value, Leaf { range, varies: self.algebra.varies(expr) });
        } else {
            self.exprs.insert(value, expr);
        }
    }

    /// Makes `value` an atom of its own.
    pub(super) fn define_leaf(&mut self, value: Value<'a>, leaf: Leaf) -> Expr {
        let atom = Atom::Value(value);
        let in_type = leaf.range.wrapped(int_bits(value).unwrap_or(64));
        let range = self.with_assumed(atom, in_type);
        let expr = if leaf.varies {
            self.algebra.varying_leaf(atom, range)
        } else {
            self.algebra.uniform_leaf(atom, range)
        };
        self.exprs.insert(value, expr);
        expr
    }

    /// Records a fact about a leaf that has not been made yet.
    pub(super) fn assume(&mut self, atom: Atom<'a>, range: Range) {
        let assumed = self.assumed.entry(atom).or_insert(range);
        *assumed = assumed.meet(range);
    }

    /// Records the range that a leaf, which has not been made yet, has by its definition. That
    /// prevails over facts that contradict it.
    pub(super) fn bound(&mut self, atom: Atom<'a>, range: Range) {
        let range = self.with_assumed(atom, range);
        self.assumed.insert(atom, range);
    }

    fn with_assumed(&self, atom: Atom<'a>, range: Range) -> Range {
        self.assumed.get(&atom).map_or(range, |&assumed| range.refined(assumed))
    }
}

/// The layouts of views, as expressions.
impl<'a> Arithmetic<'a> for Facts<'a> {
    type Number = Expr;

    fn number(&mut self, entry: Mixed<'a>) -> Expr {
        self.mixed(entry)
    }

    fn add(&mut self, left: Expr, right: Expr) -> Expr {
        self.algebra.add(left, right)
    }

    fn mul(&mut self, left: Expr, right: Expr) -> Expr {
        self.algebra.mul(left, right)
    }
}

/// The width of a value that [`Facts::covers`].
pub(super) fn int_bits(value: Value<'_>) -> Option<u32> {
    let ty = value.ty();
    if !ty.is_signless() {
        return None;
    }
    ty.int_bits().filter(|bits| (1..=64).contains(bits))
}
