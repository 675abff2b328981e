//! Division by constants without a divide.

use crate::{
    emitter::Emitter,
    registers::{Register, Width},
    terms::is_power_of_two,
};
use warpbound_analysis::ranges::{Expr, Range};
use warpbound_ir::Value;
use warpbound_ops::OpKind;

/// A dividend in a register that holds all of it.
#[derive(Clone, Copy)]
struct Dividend<'a> {
    register: Register<'a>,
    width: Width,
    /// Whether the threads of a block may disagree on it.
    varies: bool,
}

impl<'a> Emitter<'a> {
    /// A register that holds all of `dividend / divisor`, rounded down.
    pub fn quotient(&mut self, dividend: Expr, divisor: i128) -> Value<'a> {
        let range = self.range(dividend);
        let width = if divisor <= i32::MAX.into() { Width::holding(range) } else { Width::Bits64 };
        let register = self.emit(dividend, width);
        if is_power_of_two(divisor) {
            let shift = if range.is_natural() { OpKind::ArithShrui } else { OpKind::ArithShrsi };
            return self.with_constant(shift, register.value, divisor.ilog2().into());
        }
        let dividend = Dividend { register, width, varies: self.facts.algebra.varies(dividend) };
        if range.is_natural() {
            self.natural_quotient(dividend, divisor)
        } else {
            self.signed_quotient(dividend, divisor)
        }
    }

    /// Below zero, `x / d` is `!(!x / d)`. An `xor` with the spread sign bit is that `!`, or nothing.
    fn signed_quotient(&mut self, dividend: Dividend<'a>, divisor: i128) -> Value<'a> {
        let Register { value, range } = dividend.register;
        let sign = self.with_constant(OpKind::ArithShrsi, value, (dividend.width.bits() - 1).into());
        let folded = Register {
            value: self.binary(OpKind::ArithXori, value, sign),
            range: Range::new(0, range.hi.max(!range.lo)),
        };
        let quotient = self.natural_quotient(Dividend { register: folded, ..dividend }, divisor);
        self.binary(OpKind::ArithXori, quotient, sign)
    }

    fn natural_quotient(&mut self, dividend: Dividend<'a>, divisor: i128) -> Value<'a> {
        if dividend.width == Width::Bits32
            && let Some(quotient) = self.quotient_by_reciprocal(dividend, divisor)
        {
            return quotient;
        }
        // The back ends' general sequence is as short as any.
        self.with_constant(OpKind::ArithDivui, dividend.register.value, divisor)
    }

    /// One multiply and at most one shift, if a 32-bit multiplier is exact for the dividend's range.
    fn quotient_by_reciprocal(&mut self, dividend: Dividend<'a>, divisor: i128) -> Option<Value<'a>> {
        let register = dividend.register;
        let most = register.range.hi;
        let in_low_half = Reciprocal::smallest(divisor, most, 0);
        let in_high_half = Reciprocal::smallest(divisor, most, 32);

        // Taking the high half of a product is a shift by 32 for free, which makes it the better
        // choice if it needs no other shift and runs at full rate.
        let is_slow = dividend.varies && self.is_slow_multiplicand(in_high_half.multiplier.max(most));
        let prefers_high_half = in_high_half.shift == 32 && !is_slow;
        let fits_low_half = in_low_half.multiplier * most <= u32::MAX.into() && in_low_half.shift < 32;
        if fits_low_half && !prefers_high_half {
            return Some(self.multiply_and_shift(register, in_low_half));
        }
        if in_high_half.multiplier > u32::MAX.into() || in_high_half.shift >= 64 {
            return None;
        }
        let wide = Register { value: self.convert(register, self.context().int(64)), ..register };
        let quotient = self.multiply_and_shift(wide, in_high_half);
        Some(self.cast(OpKind::ArithTrunci, quotient, register.value.ty()))
    }

    fn is_slow_multiplicand(&self, number: i128) -> bool {
        let fast_bits = self.tuning.and_then(|tuning| tuning.fast_multiply_bits);
        fast_bits.is_some_and(|bits| number >= 1 << bits)
    }

    fn multiply_and_shift(&mut self, register: Register<'a>, reciprocal: Reciprocal) -> Value<'a> {
        let product = self.scaled(register, reciprocal.multiplier);
        self.with_constant(OpKind::ArithShrui, product.value, reciprocal.shift.into())
    }
}

/// Divides as `x * multiplier >> shift`. For `x` below 32, `x / 3` is `x * 11 >> 5`.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: i128,
    shift: u32,
}

impl Reciprocal {
    /// The first, from `least_shift` on, that divides every `x` from zero to `most` exactly.
    fn smallest(divisor: i128, most: i128, least_shift: u32) -> Self {
        // The error grows with x, and does most harm just below a multiple of the divisor.
        let worst = (most - (most + 1) % divisor).max(divisor - 1);
        let mut shift = least_shift;
        loop {
            let scale = 1i128 << shift;
            let multiplier = scale / divisor + 1;
            let excess = multiplier * divisor - scale;
            if excess * worst < scale {
                return Self { multiplier, shift };
            }
            shift += 1;
        }
    }
}
