//! The integer ops that have no expression, and loop counters: 32-bit and unsigned where their
//! ranges allow.

use crate::{
    emitter::Emitter,
    registers::{Width, bits_of, no_wrap_flags},
};
use warpbound_analysis::ranges::{Binary, Comparison, Facts, IntOp, Range};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{OpKind, Predicate, Typed, arith, prelude::*, scf};

/// On an `scf.for`: its counter does not overflow on the last step.
pub const NO_WRAP: &str = "wb.no_wrap";

/// Without the least value, no signed division can overflow.
const SAFELY_SIGNED_32: Range = Range::new(-(i32::MAX as i128), i32::MAX as i128);

/// Single ops.
impl<'a> Emitter<'a> {
    /// If `op` is a binary op, a comparison or a select of scalar integers, creates its cheapest form
    /// before it. Returns that form's result, which may be narrower.
    pub fn narrow(&mut self, op: Op<'a>) -> Option<Value<'a>> {
        match op.typed() {
            Typed::ArithSelect(select) => Facts::covers(select.result()).then(|| self.narrow_select(select)),
            Typed::ArithCmpi(_) | Typed::IndexCmp(_) => {
                let comparison = Comparison::of(op)?;
                Facts::covers(comparison.left).then(|| self.narrow_comparison(op, comparison))
            }
            _ => {
                let binary = Binary::of(op)?;
                Facts::covers(binary.left).then(|| self.narrow_binary(op, binary))
            }
        }
    }

    fn narrow_binary(&mut self, op: Op<'a>, binary: Binary<'a>) -> Value<'a> {
        let left_range = self.facts.range(binary.left);
        let right_range = self.facts.range(binary.right);
        let result_range = binary.operator.range(left_range, right_range, bits_of(binary.left));
        let are_natural = left_range.hull(right_range).is_natural();
        let operator = if are_natural { binary.operator.on_naturals() } else { binary.operator };
        let widest = if !left_range.fits(32) {
            binary.left
        } else if !right_range.fits(32) {
            binary.right
        } else {
            op.result(0)
        };
        let ty = self.type_for(width_of_binary(operator, left_range, right_range, result_range), widest);
        let left = self.operand_as(binary.left, ty);
        let right = self.operand_as(binary.right, ty);

        let at = Builder::before(op);
        if operator == IntOp::CeilDivU {
            return unsigned_ceil_div(at, left, right);
        }
        let proved = no_wrap_flags(left_range, right_range, result_range, bits_of(left));
        let flags = match proved {
            Some(flags) if operator.can_wrap() => Some(flags.to_attr(at.context)),
            // What the op promises holds only in its own width.
            _ if ty == op.result(0).ty() => op.attr(arith::Addi::OVERFLOW_FLAGS),
            _ => None,
        };
        at.of_kind(operator.in_arith(), &[left, right]).optional(arith::Addi::OVERFLOW_FLAGS, flags).value(ty)
    }

    fn narrow_comparison(&mut self, op: Op<'a>, comparison: Comparison<'a>) -> Value<'a> {
        let left_range = self.facts.range(comparison.left);
        let right_range = self.facts.range(comparison.right);
        let both = left_range.hull(right_range);
        let predicate = if both.is_natural() { unsigned(comparison.predicate) } else { comparison.predicate };
        let widest = if left_range.fits(32) { comparison.right } else { comparison.left };
        // Sign extension keeps both the signed and the unsigned order.
        let ty = self.type_for(Width::holding(both), widest);
        let left = self.operand_as(comparison.left, ty);
        let right = self.operand_as(comparison.right, ty);
        Builder::before(op).compare(predicate, left, right)
    }

    fn narrow_select(&mut self, select: arith::Select<'a>) -> Value<'a> {
        let both = self.facts.range(select.true_value()).hull(self.facts.range(select.false_value()));
        let ty = self.type_for(Width::holding(both), select.result());
        let condition = self.operand_as(select.condition(), select.condition().ty());
        let yes = self.operand_as(select.true_value(), ty);
        let no = self.operand_as(select.false_value(), ty);
        Builder::before(*select).select(condition, yes, no)
    }

    /// The type for an op that needs `width`: that of `widest`, or `i32` if that is narrower and
    /// will do. An op on indices that stays wide is reported, with `widest` as its cause.
    fn type_for(&mut self, width: Width, widest: Value<'a>) -> Type<'a> {
        match width {
            Width::Bits32 if bits_of(widest) > 32 => return self.context().int(32),
            Width::Bits64 if widest.ty().is_index() => {
                let expr = self.facts.expr(widest);
                self.note_wide(expr);
            }
            _ => {}
        }
        widest.ty()
    }
}

/// The narrowest width in which an op gives the same result.
fn width_of_binary(operator: IntOp, left: Range, right: Range, result: Range) -> Width {
    let all = left.hull(right).hull(result);
    let shifts_too_far = operator.is_shift() && right.hi >= 32;
    let fits_unsigned = all.within(Range::unsigned(32));
    let fits_signed = !operator.is_unsigned() && all.within(SAFELY_SIGNED_32);
    if !shifts_too_far && (fits_unsigned || fits_signed) { Width::Bits32 } else { Width::Bits64 }
}

/// `dividend == 0 ? 0 : (dividend - 1) / divisor + 1`, which cannot overflow.
fn unsigned_ceil_div<'a>(at: Builder<'a>, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
    let below = at.with_constant(OpKind::ArithSubi, dividend, 1);
    let quotient = at.binary(OpKind::ArithDivui, below, divisor);
    let rounded_up = at.with_constant(OpKind::ArithAddi, quotient, 1);
    let is_zero = at.compare(Predicate::Eq, dividend, at.int(dividend.ty(), 0));
    at.select(is_zero, dividend, rounded_up)
}

/// The unsigned predicate that agrees on operands that are not negative.
fn unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Slt => Predicate::Ult,
        Predicate::Sle => Predicate::Ule,
        Predicate::Sgt => Predicate::Ugt,
        Predicate::Sge => Predicate::Uge,
        other => other,
    }
}

/// The ranges of the operands of an `scf.for`.
#[derive(Clone, Copy)]
struct LoopRanges {
    lower: Range,
    upper: Range,
    step: Range,
}

impl LoopRanges {
    /// The operands, and every value of the counter up to the one that ends the loop.
    fn all(self) -> Range {
        let after_last_step = Range::exactly(self.upper.hi - 1 + self.step.hi);
        self.lower.hull(self.upper).hull(self.step).hull(after_last_step)
    }

    /// How many whole steps lie between the bounds, if that is a constant.
    fn turns(self) -> Option<i128> {
        Some((self.upper.constant()? - self.lower.constant()?) / self.step.constant()?.max(1))
    }
}

/// Loop counters.
impl<'a> Emitter<'a> {
    /// Gives a loop 32-bit bounds and a 32-bit counter if even its last step fits. Returns whether it did.
    pub fn narrow_counter(&mut self, counted: scf::For<'a>) -> bool {
        let counter = counted.body().argument(0);
        if !Facts::covers(counter) || bits_of(counter) != 64 {
            return false;
        }
        let ranges = LoopRanges {
            lower: self.facts.range(counted.lower_bound()),
            upper: self.facts.range(counted.upper_bound()),
            step: self.facts.range(counted.step()),
        };
        let allowed = if counted.unsigned_cmp() { Range::unsigned(31) } else { Range::signed(32) };
        let width = if ranges.all().within(allowed) { Width::Bits32 } else { Width::Bits64 };
        let ty = self.type_for(width, counted.upper_bound());
        if width == Width::Bits64 || self.is_better_wide(counter, ranges) {
            return false;
        }
        for bound in [counted.lower_bound_use(), counted.upper_bound_use(), counted.step_use()] {
            bound.set(self.operand_as(bound.value(), ty));
        }
        self.retype_counter(counted, counter, ty);
        counted.set_attr(NO_WRAP, counted.context().unit());
        true
    }

    /// Whether the loop is long for the target, and its counter steps pointers.
    fn is_better_wide(&self, counter: Value<'a>, ranges: LoopRanges) -> bool {
        use OpKind::{MemrefLoad, MemrefStore, VectorLoad, VectorStore};
        let Some(most_turns) = self.tuning.and_then(|tuning| tuning.most_narrow_turns) else { return false };
        let is_access =
            |user: Op<'a>| matches!(user.kind(), MemrefLoad | MemrefStore | VectorLoad | VectorStore);
        ranges.turns().is_some_and(|turns| turns > most_turns) && counter.users().into_iter().any(is_access)
    }

    /// Changes the counter's type, and gives its users a cast back to the type that they expect.
    fn retype_counter(&mut self, counted: scf::For<'a>, counter: Value<'a>, ty: Type<'a>) {
        let wide = counter.ty();
        let uses = counter.uses();
        counter.set_type(ty);
        let kind = if wide.is_index() { OpKind::ArithIndexCast } else { OpKind::ArithExtsi };
        let widened = Builder::at_start(counted.body(), counted.location()).convert(kind, counter, wide);
        for operand in uses {
            operand.set(widened);
        }
        self.facts.alias(widened, counter);
    }
}
