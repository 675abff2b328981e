//! Arithmetic that stock's conversion lacks or gets wrong, in terms of plain `arith` and `math`.
//! Each rewrite works on vectors too.

mod classes;
mod codes;
mod divisions;
mod fields;
mod formats;
mod fused;
mod integers;
mod powers;
mod rounding;
mod small_floats;

pub use classes::{expand_is_infinite, expand_is_normal};
pub use divisions::{divide_in_arith, expand_wide_floor};
pub use fused::multiply_add_in_doubles;
pub use integers::{float_to_integer, integer_to_float};
pub use powers::{expand_float_power, expand_integer_power};
pub use rounding::round_as_asked;
pub use small_floats::{compute, is_small_float, widen_small_floats};

use crate::building::{compare_integers, shaped_like};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, Predicate, arith, math, prelude::*};

/// Stock may pick an intrinsic that is inexact for `f32` and fails for `f64`. Taken apart, each half
/// comes from the device's library.
pub fn split_sincos(sincos: math::Sincos<'_>) {
    let at = Builder::before(*sincos);
    let sin = math::Sin::new(at, sincos.operand()).fastmath(sincos.fastmath()).value();
    let cos = math::Cos::new(at, sincos.operand()).fastmath(sincos.fastmath()).value();
    sincos.replace_with(&[sin, cos]);
}

/// Stock's expansion of a clamp swaps its bounds.
pub fn expand_clamp(clamp: math::Clampf<'_>) {
    let at = Builder::before(*clamp);
    let lowered = at.binary(OpKind::ArithMinimumf, clamp.value(), clamp.max());
    let clamped = at.binary(OpKind::ArithMaximumf, lowered, clamp.min());
    clamp.replace_with(&[clamped]);
}

/// Stock's addition with a carry leaves `index` inside an LLVM type, which is invalid.
pub fn expand_index_carry(addition: arith::AdduiExtended<'_>) {
    if !addition.sum().ty().scalar().is_index() {
        return;
    }
    let at = Builder::before(*addition);
    let sum = at.binary(OpKind::ArithAddi, addition.lhs(), addition.rhs());
    let has_wrapped = compare_integers(at, Predicate::Ult, sum, addition.lhs());
    addition.replace_with(&[sum, has_wrapped]);
}

/// For NVIDIA, stock lowers `math.absi` and the counts of bits on no vector of `index`.
pub fn count_in_integers(op: Op<'_>) {
    let ty = op.result(0).ty();
    if !ty.vector().is_some_and(|vector| vector.element.is_index()) {
        return;
    }
    let at = Builder::before(op);
    let integers = shaped_like(ty, at.context.int(u64::BITS));
    let operand = at.convert(OpKind::ArithIndexCast, op.operand(0), integers);
    let result = at.of_kind(op.kind(), &[operand]).value(integers);
    op.replace_with(&[at.convert(OpKind::ArithIndexCast, result, ty)]);
}
