//! The powers of two that an integer is always a multiple of.
//!
//! They are counted as the low bits that are known to be zero, so wrapping does not change them. With
//! `%k` counting from `4 * t` in steps of 512, `%k` has 2 such bits and `8 * k + 96` has 5.

use super::{
    expr::{Atom, AtomId, Expr},
    facts::Facts,
    intop::{Binary, IntOp},
};
use warpbound_ir::Value;

/// The count for zero, and the most for any number.
const ALL_BITS: u32 = 64;

impl<'a> Facts<'a> {
    /// How many low bits of `expr` are always zero.
    pub fn zero_bits(&self, expr: Expr) -> u32 {
        let sum = self.algebra.sum(expr);
        let of_terms = sum
            .terms
            .iter()
            .map(|term| term.coefficient.trailing_zeros() + self.zero_bits_of_atom(term.atom));
        of_terms.fold(sum.constant.trailing_zeros().min(ALL_BITS), u32::min)
    }

    /// [`Self::zero_bits`] for an atom.
    pub fn zero_bits_of_atom(&self, id: AtomId) -> u32 {
        match self.algebra.atom(id) {
            Atom::Value(value) => self.leaf_zero_bits.get(&value).copied().unwrap_or(0),
            Atom::Size(..) | Atom::Stride(..) | Atom::Offset(_) | Atom::Quotient(..) => 0,
            Atom::Remainder(inner, divisor) => self.zero_bits(inner).min(divisor.trailing_zeros()),
            Atom::Product(left, right) => (self.zero_bits(left) + self.zero_bits(right)).min(ALL_BITS),
            Atom::Wrapped(inner) => self.zero_bits(inner),
            Atom::Min(left, right) | Atom::Max(left, right) => {
                self.zero_bits(left).min(self.zero_bits(right))
            }
        }
    }

    /// Records the zero bits of a value that is a leaf.
    pub(super) fn set_zero_bits(&mut self, leaf: Value<'a>, bits: u32) {
        if bits > 0 {
            self.leaf_zero_bits.insert(leaf, bits.min(ALL_BITS));
        }
    }

    /// Those of the result of an op that has no expression.
    pub(super) fn zero_bits_of_result(&mut self, binary: Binary<'a>) -> u32 {
        use IntOp::*;
        let [left, right] = [binary.left, binary.right].map(|operand| self.expr(operand));
        let [of_left, of_right] = [left, right].map(|operand| self.zero_bits(operand));
        match (binary.operator, self.algebra.range(right).constant()) {
            (Add | Sub | Or | Xor | RemS | RemU | MinS | MinU | MaxS | MaxU, _) => of_left.min(of_right),
            (Mul, _) => of_left + of_right,
            (And, _) => of_left.max(of_right),
            (Shl, Some(shift @ 0..64)) => of_left + shift as u32,
            (Shl, _) => of_left,
            (DivS | DivU | CeilDivS | CeilDivU | FloorDivS | ShrS | ShrU, _) => 0,
        }
    }
}
