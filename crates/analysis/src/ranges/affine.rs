//! The `affine` ops that compute indices, as expressions.

use super::{Expr, Facts, facts::mixed_list};
use warpbound_ir::{AffineExpr, AffineNode, Op};

impl<'a> Facts<'a> {
    /// The results of an `affine` op, unless it divides by something that is not a constant.
    pub(super) fn affine(&mut self, op: Op<'a>) -> Option<Vec<Expr>> {
        match op.name() {
            "affine.apply" | "affine.min" | "affine.max" => {
                let (dims, results) = op.attr("map")?.old_affine_map()?;
                let operands: Vec<_> = op.operands().into_iter().map(|value| self.expr(value)).collect();
                let results: Option<Vec<_>> =
                    results.into_iter().map(|result| self.affine_value(result, &operands, dims)).collect();
                let is_min = op.name() == "affine.min";
                let pick = |a, b| if is_min { self.algebra.min(a, b) } else { self.algebra.max(a, b) };
                Some(vec![results.filter(|all| all.len() <= 16)?.into_iter().reduce(pick)?])
            }
            "affine.delinearize_index" => {
                let basis = op.ints("static_basis")?;
                let mut rest = self.expr(op.operand(0));
                let mut digits = Vec::new();
                // The outermost size, if given, is only advice.
                for &size in basis.iter().rev().take(op.result_count() - 1) {
                    let (quotient, remainder) =
                        self.algebra.div_rem(rest, (size > 0).then_some(size)?.into());
                    digits.push(remainder);
                    rest = quotient;
                }
                digits.push(rest);
                digits.reverse();
                Some(digits)
            }
            "affine.linearize_index" => {
                let groups = op.old_operand_groups();
                let basis = mixed_list(op, "static_basis", &groups[1]);
                let (&first, others) = groups[0].split_first()?;
                let mut flat = self.expr(first);
                for (&index, &size) in others.iter().zip(&basis[basis.len() - others.len()..]) {
                    let (index, size) = (self.expr(index), self.mixed(size));
                    flat = self.algebra.mul(flat, size);
                    flat = self.algebra.add(flat, index);
                }
                Some(vec![self.algebra.wrap(flat)])
            }
            _ => None,
        }
    }

    fn affine_value(&mut self, expr: AffineExpr<'a>, operands: &[Expr], dims: usize) -> Option<Expr> {
        let exact = self.affine_expr(expr, operands, dims)?;
        Some(self.algebra.wrap(exact))
    }

    fn affine_expr(&mut self, expr: AffineExpr<'a>, operands: &[Expr], dims: usize) -> Option<Expr> {
        let node = expr.node();
        let result = match node {
            AffineNode::Constant(value) => self.algebra.constant(value),
            AffineNode::Dim(position) => operands[position],
            AffineNode::Symbol(position) => operands[dims + position],
            AffineNode::Add(a, b) | AffineNode::Mul(a, b) => {
                let (a, b) = (self.affine_expr(a, operands, dims)?, self.affine_expr(b, operands, dims)?);
                if matches!(node, AffineNode::Add(..)) {
                    self.algebra.add(a, b)
                } else {
                    self.algebra.mul(a, b)
                }
            }
            AffineNode::Mod(a, b) | AffineNode::FloorDiv(a, b) | AffineNode::CeilDiv(a, b) => {
                let (a, b) = (self.affine_value(a, operands, dims)?, self.affine_value(b, operands, dims)?);
                let divisor = self.algebra.range(b).constant().filter(|&divisor| divisor > 0)?;
                match node {
                    AffineNode::Mod(..) => self.algebra.modulo(a, divisor),
                    AffineNode::FloorDiv(..) => self.algebra.floor_div(a, divisor),
                    _ => self.algebra.ceil_div(a, divisor),
                }
            }
        };
        (self.algebra.depth(result) < 64).then_some(result)
    }
}
