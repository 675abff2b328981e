//! The `affine` ops that compute indices, as expressions.

use super::{algebra::Algebra, expr::Expr, facts::Facts};
use crate::views::Mixed;
use warpbound_ir::{AffineExpr, AffineNode, Attr, Op};
use warpbound_ops::{Typed, affine, prelude::*};

// Past either of these, the op's result becomes a leaf, which keeps recursion on it shallow.
const MOST_MAP_RESULTS: usize = 16;
const MOST_DEPTH: u32 = 64;

impl<'a> Facts<'a> {
    /// The results of an `affine` op, unless it divides by something that is not a constant.
    pub(super) fn affine(&mut self, op: Op<'a>) -> Option<Vec<Expr>> {
        let result = match op.typed() {
            Typed::AffineApply(apply) => *self.map_results(op, apply.map())?.first()?,
            Typed::AffineMin(least) => {
                self.map_results(op, least.map())?.into_iter().reduce(|a, b| self.algebra.min(a, b))?
            }
            Typed::AffineMax(greatest) => {
                self.map_results(op, greatest.map())?.into_iter().reduce(|a, b| self.algebra.max(a, b))?
            }
            Typed::AffineLinearizeIndex(join) => self.linearize(join)?,
            Typed::AffineDelinearizeIndex(split) => return self.delinearize(split),
            _ => return None,
        };
        Some(vec![result])
    }

    /// The results of `map` on the operands of `op`.
    fn map_results(&mut self, op: Op<'a>, map: Attr<'a>) -> Option<Vec<Expr>> {
        let map = map.affine_map()?;
        let operands: Vec<_> = op.operands().into_iter().map(|operand| self.expr(operand)).collect();
        let (dims, symbols) = operands.split_at(map.dimensions);
        let mut evaluator = Evaluator { algebra: &mut self.algebra, dims, symbols };
        let mut results = Vec::new();
        for result in map.results {
            results.push(evaluator.wrapped(result)?);
        }
        (results.len() <= MOST_MAP_RESULTS).then_some(results)
    }

    /// `(i, j, k)` by `(_, 3, 4)` is `(i * 3 + j) * 4 + k`.
    fn linearize(&mut self, join: affine::LinearizeIndex<'a>) -> Option<Expr> {
        let indices = join.multi_index();
        let (&outermost, inner_indices) = indices.split_first()?;
        let basis = Mixed::list(&join.static_basis(), &join.dynamic_basis());
        // The outermost size, if given, is only advice.
        let inner_sizes = &basis[basis.len() - inner_indices.len()..];
        let mut flat = self.expr(outermost);
        for (&index, &size) in inner_indices.iter().zip(inner_sizes) {
            let index = self.expr(index);
            let size = self.mixed(size);
            flat = self.algebra.mul(flat, size);
            flat = self.algebra.add(flat, index);
        }
        Some(self.algebra.wrap(flat))
    }

    /// `x` by `(_, 3, 4)` is `(x / 4 / 3, x / 4 % 3, x % 4)`.
    fn delinearize(&mut self, split: affine::DelinearizeIndex<'a>) -> Option<Vec<Expr>> {
        let mut rest = self.expr(split.linear_index());
        let mut digits = Vec::new();
        // The outermost size, if given, is only advice.
        for size in split.static_basis().into_iter().rev().take(split.result_count() - 1) {
            // The mark of a run-time size is negative too.
            if size <= 0 {
                return None;
            }
            let division = self.algebra.div_rem(rest, size.into());
            digits.push(division.remainder);
            rest = division.quotient;
        }
        digits.push(rest);
        digits.reverse();
        Some(digits)
    }
}

/// Turns the expressions of one affine map into the algebra's.
struct Evaluator<'e, 'a> {
    algebra: &'e mut Algebra<'a>,
    dims: &'e [Expr],
    symbols: &'e [Expr],
}

impl<'a> Evaluator<'_, 'a> {
    /// The value of `expr` in a 64-bit register.
    fn wrapped(&mut self, expr: AffineExpr<'a>) -> Option<Expr> {
        let exact = self.exact(expr)?;
        Some(self.algebra.wrap(exact))
    }

    /// The value of `expr`, without wrapping its outermost sums and products.
    fn exact(&mut self, expr: AffineExpr<'a>) -> Option<Expr> {
        let result = match expr.node() {
            AffineNode::Constant(value) => self.algebra.constant(value),
            AffineNode::Dim(position) => self.dims[position],
            AffineNode::Symbol(position) => self.symbols[position],
            AffineNode::Add(left, right) => self.combine(left, right, Algebra::add)?,
            AffineNode::Mul(left, right) => self.combine(left, right, Algebra::mul)?,
            AffineNode::Mod(left, right) => self.divide(left, right, Algebra::modulo)?,
            AffineNode::FloorDiv(left, right) => self.divide(left, right, Algebra::floor_div)?,
            AffineNode::CeilDiv(left, right) => self.divide(left, right, Algebra::ceil_div)?,
        };
        (self.algebra.depth(result) < MOST_DEPTH).then_some(result)
    }

    fn combine(
        &mut self,
        left: AffineExpr<'a>,
        right: AffineExpr<'a>,
        operation: fn(&mut Algebra<'a>, Expr, Expr) -> Expr,
    ) -> Option<Expr> {
        let left = self.exact(left)?;
        let right = self.exact(right)?;
        Some(operation(self.algebra, left, right))
    }

    /// Unlike a sum or a product, a division sees whether its operands have wrapped.
    fn divide(
        &mut self,
        dividend: AffineExpr<'a>,
        divisor: AffineExpr<'a>,
        operation: fn(&mut Algebra<'a>, Expr, i128) -> Expr,
    ) -> Option<Expr> {
        let dividend = self.wrapped(dividend)?;
        let divisor = self.wrapped(divisor)?;
        let divisor = self.algebra.range(divisor).constant().filter(|&divisor| divisor > 0)?;
        Some(operation(self.algebra, dividend, divisor))
    }
}
