//! Guards integer arithmetic that may be undefined.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::{
    error::FaultKind,
    runtime::hooks,
    tables::{Arithmetic, FlaggedOp, Role, WrapFlags},
};

/// The operands of a binary instruction. A cast has only the first.
const LEFT: u32 = 0;
const RIGHT: u32 = 1;

impl Instrumenter<'_> {
    /// A `udiv` or `urem`.
    pub fn check_unsigned_division(&mut self, division: Value) {
        let divisor = division.operand(RIGHT);
        if !is_harmless(divisor) {
            self.check_not_zero(divisor);
        }
    }

    /// An `sdiv` or `srem`.
    pub fn check_signed_division(&mut self, division: Value) {
        let divisor = division.operand(RIGHT);
        if !is_harmless(divisor) {
            self.check_not_zero(divisor);
            self.check_no_overflow(division.operand(LEFT), divisor);
        }
    }

    fn check_not_zero(&mut self, divisor: Value) {
        let is_zero = self.builder.is_zero(divisor);
        self.fault_if(is_zero, FaultKind::Division, "integer division by zero");
    }

    fn check_no_overflow(&mut self, dividend: Value, divisor: Value) {
        let builder = &self.builder;
        // Only zero and the lowest value are their own negation.
        let is_own_negation = builder.equal(dividend, builder.negate(dividend));
        let is_lowest = builder.and(is_own_negation, builder.is_not_zero(dividend));
        let is_minus_one = builder.equal(divisor, Value::all_ones(divisor.ty()));
        let overflows = builder.and(is_lowest, is_minus_one);
        self.fault_if(overflows, FaultKind::Division, "signed division of the lowest value by -1 overflows");
    }

    /// Has the runtime check the flags of a scalar instruction of up to 64 bits, if it has any.
    pub fn check_flags(&mut self, instruction: Value, op: Arithmetic) {
        if !self.side.checks_flags() {
            return;
        }
        let left = instruction.operand(LEFT);
        let Some(bits) = left.ty().small_int_bits() else { return };
        let Some(result_bits) = instruction.ty().small_int_bits() else { return };
        let Some(wrap) = flags_of(instruction, op) else { return };
        let right = if op.is_cast() { self.word(0) } else { instruction.operand(RIGHT) };
        self.hook(hooks::FLAGS, Role::Flags(FlaggedOp { op, wrap, bits, result_bits }), &[left, right]);
    }
}

/// Whether a divisor is a constant by which any value can be divided.
fn is_harmless(divisor: Value) -> bool {
    divisor.constant().is_some_and(|divisor| divisor != 0 && divisor != -1)
}

/// `None` if an instruction has no flag of any kind.
fn flags_of(instruction: Value, op: Arithmetic) -> Option<WrapFlags> {
    match op {
        Arithmetic::Zext => instruction.is_nneg().then(WrapFlags::default),
        Arithmetic::Or => instruction.is_disjoint().then(WrapFlags::default),
        _ => Some(instruction.wrap_flags()).filter(|wrap| wrap.nuw || wrap.nsw),
    }
}
