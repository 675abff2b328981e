//! Arithmetic on sizes and positions that folds constants, so that static loops get constant bounds.

use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{OpKind, arith, complex, prelude::*};

/// All operands are of type `index`. Those of a division or a minimum are not negative.
pub(crate) trait Arithmetic<'a>: Copy {
    fn plus(self, left: Value<'a>, right: Value<'a>) -> Value<'a>;
    fn times(self, left: Value<'a>, right: Value<'a>) -> Value<'a>;
    fn quotient(self, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a>;
    fn remainder(self, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a>;
    fn least(self, left: Value<'a>, right: Value<'a>) -> Value<'a>;
    /// The same where the left one may have any bits.
    fn least_unsigned(self, left: Value<'a>, right: Value<'a>) -> Value<'a>;
    /// How many parts of a size it takes to cover a count.
    fn parts(self, count: Value<'a>, size: i64) -> Value<'a>;
    /// The zero of any type that [`is_number`].
    fn zero(self, ty: Type<'a>) -> Value<'a>;
}

impl<'a> Arithmetic<'a> for Builder<'a> {
    fn plus(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match (left.constant(), right.constant()) {
            (Some(0), _) => right,
            (_, Some(0)) => left,
            (Some(left), Some(right)) => self.index(left.wrapping_add(right)),
            _ => self.binary(OpKind::ArithAddi, left, right),
        }
    }

    fn times(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match (left.constant(), right.constant()) {
            (Some(1), _) | (_, Some(0)) => right,
            (_, Some(1)) | (Some(0), _) => left,
            (Some(left), Some(right)) => self.index(left.saturating_mul(right)),
            _ => self.binary(OpKind::ArithMuli, left, right),
        }
    }

    fn quotient(self, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
        match (dividend.constant(), divisor.constant()) {
            (_, Some(1)) | (Some(0), _) => dividend,
            (Some(dividend), Some(divisor @ 1..)) => self.index(dividend / divisor),
            _ => self.binary(OpKind::ArithDivui, dividend, divisor),
        }
    }

    fn remainder(self, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
        match (dividend.constant(), divisor.constant()) {
            (_, Some(1)) | (Some(0), _) => self.index(0),
            (Some(dividend), Some(divisor @ 1..)) => self.index(dividend % divisor),
            _ => self.binary(OpKind::ArithRemui, dividend, divisor),
        }
    }

    fn least(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => self.index(left.min(right)),
            _ => self.binary(OpKind::ArithMinsi, left, right),
        }
    }

    fn least_unsigned(self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match left.constant() {
            Some(_) => self.least(left, right),
            None => self.binary(OpKind::ArithMinui, left, right),
        }
    }

    fn parts(self, count: Value<'a>, size: i64) -> Value<'a> {
        match count.constant() {
            Some(count) => self.index(crate::schedules::parts_of(count, size)),
            None => self.quotient(self.plus(count, self.index(size - 1)), self.index(size)),
        }
    }

    fn zero(self, ty: Type<'a>) -> Value<'a> {
        if let Some(part) = ty.complex_part() {
            let zero = self.zero(part);
            return complex::Create::new(self, ty, zero, zero).value();
        }
        let is_float = ty.scalar().float_bits().is_some();
        let zero = match ty.vector() {
            Some(_) => {
                self.context.parse_attr(&format!("dense<{}> : {ty}", if is_float { "0.0" } else { "0" }))
            }
            None if is_float => ty.float_attr(0.0),
            None if ty.is_signless() => ty.attr(0),
            // `arith` has no constants of signed or unsigned types.
            None => return self.bridge(self.zero(self.context.int(ty.int_bits().unwrap_or(1))), ty),
        };
        arith::Constant::new(self, ty, zero).value()
    }
}

/// Whether a kernel can hold a value of this type in registers.
pub(crate) fn is_number(ty: Type<'_>) -> bool {
    let is_numeric = ty.scalar().scalar_bits().is_some() || ty.complex_part().is_some();
    is_numeric && ty.layout().is_some()
}

/// Of a type that [`is_number`].
pub(crate) fn bytes_of(ty: Type<'_>) -> u64 {
    ty.layout().map_or(1, |layout| layout.bytes)
}
