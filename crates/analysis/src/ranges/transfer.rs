//! The transfer rules: what is known of an op's result, given what is known of its operands.

use super::{
    comparison::Comparison,
    expr::{Expr, MOST_SCALABLE},
    facts::{Facts, int_bits},
    intop::{Binary, IntOp},
    range::Range,
};
use warpbound_ir::{DYNAMIC, Op, Value};
use warpbound_ops::{Predicate, Typed, arith, memref, prelude::*};

/// An `i1` is read as signed, like every other integer.
const TRUE: i128 = -1;
const FALSE: i128 = 0;

/// What a rule finds out about a result.
pub(super) enum Known {
    /// Its expression.
    Equals(Expr),
    /// Only its range, before that is cut to its type.
    Within(Range),
}

/// What a widening cast fills the high bits with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Sign,
    Zero,
}

impl<'a> Facts<'a> {
    /// What is known of one result of `op`, if there is a rule for it. Ids are left to the walk,
    /// which knows the launch.
    pub(super) fn transfer(&mut self, op: Op<'a>, result: Value<'a>) -> Option<Known> {
        let bits = int_bits(result)?;
        match op.typed() {
            Typed::ArithConstant(_) | Typed::IndexConstant(_) | Typed::LlvmMlirConstant(_) => {
                Some(Known::Equals(self.algebra.constant(result.constant()?)))
            }
            Typed::ArithIndexCast(cast) => self.cast(cast.in_(), bits, Extension::Sign),
            Typed::ArithExtsi(cast) => self.cast(cast.in_(), bits, Extension::Sign),
            Typed::ArithTrunci(cast) => self.cast(cast.in_(), bits, Extension::Sign),
            Typed::IndexCasts(cast) => self.cast(cast.input(), bits, Extension::Sign),
            Typed::ArithIndexCastui(cast) => self.cast(cast.in_(), bits, Extension::Zero),
            Typed::ArithExtui(cast) => self.cast(cast.in_(), bits, Extension::Zero),
            Typed::IndexCastu(cast) => self.cast(cast.input(), bits, Extension::Zero),
            Typed::ArithCmpi(_) | Typed::IndexCmp(_) => {
                let outcome = if self.decide(Comparison::of(op)?)? { TRUE } else { FALSE };
                Some(Known::Equals(self.algebra.constant(outcome)))
            }
            Typed::ArithSelect(select) => Some(self.select(select)),
            Typed::ScfIf(_) | Typed::ScfIndexSwitch(_) => self.yielded(op, result).map(Known::Within),
            Typed::MemrefDim(read) => Some(self.dim(read)),
            Typed::MemrefExtractStridedMetadata(fields) => self.metadata(fields, result).map(Known::Equals),
            Typed::MathCtpop(_) | Typed::MathCtlz(_) | Typed::MathCttz(_) => {
                Some(Known::Within(Range::new(0, bits.into())))
            }
            _ => {
                let binary = Binary::of(op)?;
                let known = self.binary(binary, bits);
                if let Known::Within(_) = known {
                    let zero_bits = self.zero_bits_of_result(binary);
                    self.set_zero_bits(result, zero_bits);
                }
                Some(known)
            }
        }
    }

    /// A cast to `bits` keeps its source's expression if it keeps its value.
    fn cast(&mut self, source: Value<'a>, bits: u32, extension: Extension) -> Option<Known> {
        let source_bits = int_bits(source)?;
        let expr = self.expr(source);
        let range = self.algebra.range(expr);
        Some(if extension == Extension::Zero && source_bits < bits && !range.is_natural() {
            Known::Within(range.as_unsigned(source_bits))
        } else if range.within(Range::signed(bits)) {
            Known::Equals(expr)
        } else {
            Known::Within(range)
        })
    }

    /// All that the branches of `op` yield for one of its results.
    fn yielded(&mut self, op: Op<'a>, result: Value<'a>) -> Option<Range> {
        let mut all: Option<Range> = None;
        for branch in op.blocks() {
            let range = self.range(branch.terminator()?.operand(result.position()));
            all = Some(all.map_or(range, |all| all.hull(range)));
        }
        all
    }
}

/// Arithmetic.
impl<'a> Facts<'a> {
    fn binary(&mut self, binary: Binary<'a>, bits: u32) -> Known {
        let left = self.expr(binary.left);
        let right = self.expr(binary.right);
        let exact = if binary.left.ty().is_index() {
            self.index_arithmetic(binary.operator, left, right)
        } else {
            self.bit_identity(binary.operator, left, right)
        };
        match exact {
            Some(expr) => Known::Equals(expr),
            None => Known::Within(binary.operator.range(
                self.algebra.range(left),
                self.algebra.range(right),
                bits,
            )),
        }
    }

    /// The expression of an op on indices, if the algebra has one for it.
    fn index_arithmetic(&mut self, operator: IntOp, left: Expr, right: Expr) -> Option<Expr> {
        use IntOp::*;
        let algebra = &mut self.algebra;
        // The algebra is signed and rounds down. Other ops agree with it on operands that are not negative.
        let is_natural = algebra.range(left).is_natural();
        let are_natural = is_natural && algebra.range(right).is_natural();
        let exact = match (operator, algebra.range(right).constant()) {
            (Add, _) => algebra.add(left, right),
            (Sub, _) => algebra.sub(left, right),
            (Mul, _) => algebra.mul(left, right),
            (Shl, Some(shift @ 0..63)) => algebra.scale(left, 1 << shift),
            (ShrS, Some(shift @ 0..63)) => algebra.floor_div(left, 1 << shift),
            (ShrU, Some(shift @ 0..63)) if is_natural => algebra.floor_div(left, 1 << shift),
            (FloorDivS, Some(divisor @ 1..)) => algebra.floor_div(left, divisor),
            (DivS | DivU, Some(divisor @ 1..)) if is_natural => algebra.floor_div(left, divisor),
            (CeilDivS, Some(divisor @ 1..)) => algebra.ceil_div(left, divisor),
            (CeilDivU, Some(divisor @ 1..)) if is_natural => algebra.ceil_div(left, divisor),
            (RemS | RemU, Some(divisor @ 1..)) if is_natural => algebra.modulo(left, divisor),
            (And, Some(mask)) if is_low_bits(mask) => algebra.modulo(left, mask + 1),
            (MinS, _) => algebra.min(left, right),
            (MinU, _) if are_natural => algebra.min(left, right),
            (MaxS, _) => algebra.max(left, right),
            (MaxU, _) if are_natural => algebra.max(left, right),
            _ => return None,
        };
        Some(algebra.wrap(exact))
    }

    /// `and` and `or` with all bits clear or set, which is how a decided condition goes away.
    fn bit_identity(&self, operator: IntOp, left: Expr, right: Expr) -> Option<Expr> {
        let given = |known, other| match (operator, self.algebra.range(known).constant()?) {
            (IntOp::And, TRUE) | (IntOp::Or, FALSE) => Some(other),
            (IntOp::And, FALSE) | (IntOp::Or, TRUE) => Some(known),
            _ => None,
        };
        given(left, right).or_else(|| given(right, left))
    }
}

/// Whether `mask` is one less than a power of two, so that `x & mask` is a remainder.
fn is_low_bits(mask: i128) -> bool {
    (0..MOST_SCALABLE).contains(&mask) && (mask + 1).count_ones() == 1
}

/// Comparing and selecting.
impl<'a> Facts<'a> {
    /// The outcome of a comparison, if that is always the same.
    fn decide(&mut self, comparison: Comparison<'a>) -> Option<bool> {
        use Predicate::*;
        let difference = self.compared_difference(comparison)?;
        // Whether the difference is always in a range, or never is.
        let is_in = |wanted: Range| {
            if difference.within(wanted) {
                Some(true)
            } else if difference.meet(wanted).is_empty() {
                Some(false)
            } else {
                None
            }
        };
        let zero = Range::exactly(0);
        let below_zero = Range::new(Range::ANY.lo, -1);
        let up_to_zero = Range::new(Range::ANY.lo, 0);
        Some(match comparison.predicate {
            Eq => is_in(zero)?,
            Ne => !is_in(zero)?,
            Slt | Ult => is_in(below_zero)?,
            Sge | Uge => !is_in(below_zero)?,
            Sle | Ule => is_in(up_to_zero)?,
            Sgt | Ugt => !is_in(up_to_zero)?,
        })
    }

    /// The range of `left - right`, with both read as the comparison reads them.
    fn compared_difference(&mut self, comparison: Comparison<'a>) -> Option<Range> {
        use Predicate::*;
        let bits = int_bits(comparison.left)?;
        let left = self.expr(comparison.left);
        let right = self.expr(comparison.right);
        let left_range = self.algebra.range(left);
        let right_range = self.algebra.range(right);
        let is_unsigned = matches!(comparison.predicate, Ult | Ule | Ugt | Uge);
        if is_unsigned && !left_range.hull(right_range).is_natural() {
            return Some(left_range.as_unsigned(bits).minus(right_range.as_unsigned(bits)));
        }
        Some(self.algebra.difference(left, right))
    }

    fn select(&mut self, select: arith::Select<'a>) -> Known {
        match self.range(select.condition()).constant() {
            Some(FALSE) => Known::Equals(self.expr(select.false_value())),
            Some(_) => Known::Equals(self.expr(select.true_value())),
            None => match self.selected_extreme(select) {
                Some(expr) => Known::Equals(expr),
                None => Known::Within(self.range(select.true_value()).hull(self.range(select.false_value()))),
            },
        }
    }

    /// A select of the lesser or greater of the two indices that its condition compares.
    fn selected_extreme(&mut self, select: arith::Select<'a>) -> Option<Expr> {
        use Predicate::*;
        let comparison = Comparison::of(*select.condition().produced_by::<arith::Cmpi>()?)?;
        if !select.result().ty().is_index() || !comparison.left.ty().is_index() {
            return None;
        }
        let left = self.expr(comparison.left);
        let right = self.expr(comparison.right);
        let choices = [self.expr(select.true_value()), self.expr(select.false_value())];
        // How what is taken compares with what is not.
        let predicate = if choices == [left, right] {
            comparison.predicate
        } else if choices == [right, left] {
            comparison.mirrored().predicate
        } else {
            return None;
        };
        let operator = match predicate {
            Slt | Sle => IntOp::MinS,
            Sgt | Sge => IntOp::MaxS,
            Ult | Ule => IntOp::MinU,
            Ugt | Uge => IntOp::MaxU,
            Eq | Ne => return None,
        };
        self.index_arithmetic(operator, left, right)
    }
}

/// Reading a memref's descriptor.
impl<'a> Facts<'a> {
    fn dim(&mut self, read: memref::Dim<'a>) -> Known {
        let dim = self.range(read.index()).constant().and_then(|dim| usize::try_from(dim).ok());
        let size = dim.and_then(|dim| self.size(read.source(), dim));
        size.map_or(Known::Within(Range::SIZE), Known::Equals)
    }

    /// A size; or a stride or the offset, if the memref's type has it.
    fn metadata(&mut self, fields: memref::ExtractStridedMetadata<'a>, result: Value<'a>) -> Option<Expr> {
        let layout = fields.source().ty().memref()?.strided_layout()?;
        let position_in = |results: Vec<Value<'a>>| results.into_iter().position(|other| other == result);
        if let Some(dim) = position_in(fields.sizes()) {
            return self.size(fields.source(), dim);
        }
        let written = position_in(fields.strides()).map_or(layout.offset, |dim| layout.strides[dim]);
        (written != DYNAMIC).then(|| self.algebra.constant(written))
    }
}
