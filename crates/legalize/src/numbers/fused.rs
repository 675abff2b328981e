//! `math.fma` of a 16-bit float, for a chip that has no such instruction.
//!
//! LLVM would compute it in `f32` and round that again, which can turn a near tie into a tie.

use crate::building::{compare_floats, compare_with, select_number, shaped_like, splat, with_number};
use warpbound_ir::Builder;
use warpbound_ops::{
    OpKind::*,
    Predicate,
    arith::{CmpFPredicate, FastMathFlags},
    math,
    prelude::*,
};

/// Computes in `f64`, where the product is exact. A sum that is inexact and even then moves one step
/// toward the exact one: an odd `f64` is no tie, and lies on the right side of any.
pub fn multiply_add_in_doubles(fma: math::Fma<'_>) {
    if fma.fastmath().is_some_and(|flags| flags.contains(FastMathFlags::AFN)) {
        return;
    }
    let at = Builder::before(*fma);
    let ty = fma.result().ty();
    let doubles = shaped_like(ty, at.context.parse_type("f64"));
    let words = shaped_like(ty, at.context.int(u64::BITS));
    let [a, b, addend] = [fma.a(), fma.b(), fma.c()].map(|operand| at.convert(ArithExtf, operand, doubles));
    let product = at.binary(ArithMulf, a, b);
    let sum = at.binary(ArithAddf, product, addend);

    // What the sum lost of each term. That is NaN if the sum is not finite.
    let addend_in_sum = at.binary(ArithSubf, sum, product);
    let product_in_sum = at.binary(ArithSubf, sum, addend_in_sum);
    let lost_of_product = at.binary(ArithSubf, product, product_in_sum);
    let lost_of_addend = at.binary(ArithSubf, addend, addend_in_sum);
    let lost = at.binary(ArithAddf, lost_of_product, lost_of_addend);

    // Cutting off is one step down if the sum went away from zero, and setting the last bit makes it odd.
    let bits = at.convert(ArithBitcast, sum, words);
    let signs = at.binary(ArithXori, bits, at.convert(ArithBitcast, lost, words));
    let went_outward = compare_with(at, Predicate::Slt, signs, 0);
    let cut_off = at.binary(ArithSubi, bits, select_number(at, went_outward, 1, splat(at, words, 0)));
    let odd = at.convert(ArithBitcast, with_number(at, ArithOri, cut_off, 1), doubles);

    let is_inexact = compare_floats(at, CmpFPredicate::One, lost, splat(at, doubles, 0));
    fma.replace_with(&[at.convert(ArithTruncf, at.select(is_inexact, odd, sum), ty)]);
}
