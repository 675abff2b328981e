//! The integer comparisons of `arith`, `index` and `llvm`.

use warpbound_ir::{Op, Value};
use warpbound_ops::{Predicate, Typed, prelude::*};

/// An integer comparison of any dialect.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    /// As `arith` spells it.
    pub predicate: Predicate,
    /// Its first operand.
    pub left: Value<'a>,
    /// Its second operand.
    pub right: Value<'a>,
}

impl<'a> Comparison<'a> {
    /// What `op` compares, if it is a comparison.
    pub fn of(op: Op<'a>) -> Option<Self> {
        Some(match op.typed() {
            Typed::ArithCmpi(op) => Self { predicate: op.predicate(), left: op.lhs(), right: op.rhs() },
            Typed::IndexCmp(op) => {
                Self { predicate: op.pred().translate()?, left: op.lhs(), right: op.rhs() }
            }
            Typed::LlvmIcmp(op) => {
                Self { predicate: op.predicate().translate()?, left: op.lhs(), right: op.rhs() }
            }
            _ => return None,
        })
    }

    /// The same test with its operands swapped: `a < b` becomes `b > a`.
    pub fn mirrored(self) -> Self {
        use Predicate::*;
        let predicate = match self.predicate {
            Eq | Ne => self.predicate,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
        };
        Self { predicate, left: self.right, right: self.left }
    }
}
