//! Signed divisions that round up or down.

use crate::building::{compare_integers, compare_with, resize};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, Predicate, arith, prelude::*};

/// Stock's expansion adds a -1 that has only 64 bits set, however wide the integers are.
pub fn expand_wide_floor(division: arith::Floordivsi<'_>) {
    let (dividend, divisor) = (division.lhs(), division.rhs());
    let element = dividend.ty().scalar();
    if element.int_bits() <= Some(u64::BITS) {
        return;
    }

    // A quotient that is cut toward zero is one too high if it is negative and inexact.
    let at = Builder::before(*division);
    let quotient = at.binary(OpKind::ArithDivsi, dividend, divisor);
    let multiple = at.binary(OpKind::ArithMuli, quotient, divisor);
    let is_inexact = compare_integers(at, Predicate::Ne, multiple, dividend);
    let signs = at.binary(OpKind::ArithXori, dividend, divisor);
    let is_negative = compare_with(at, Predicate::Slt, signs, 0);
    let is_too_high = at.binary(OpKind::ArithAndi, is_inexact, is_negative);
    division.replace_with(&[at.binary(OpKind::ArithSubi, quotient, resize(at, is_too_high, element))]);
}

/// Stock's expansions of the `index` dialect's divisions overflow near the least and greatest numbers.
/// Those of the `arith` op of this `kind` do not.
pub fn divide_in_arith(division: Op<'_>, kind: OpKind) {
    let quotient = Builder::before(division).binary(kind, division.operand(0), division.operand(1));
    division.replace_with(&[quotient]);
}
