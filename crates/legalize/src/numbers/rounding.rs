//! `arith.truncf` with a rounding mode.
//!
//! The hardware rounds to the nearest, with ties to even. Any other mode wants that float or the one
//! next to it. Neighbouring floats of one sign have neighbouring bits, up to infinity, so the step
//! there is an integer addition.

use crate::building::{compare_floats, shaped_like, splat};
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{
    OpKind,
    arith::{self, CmpFPredicate, RoundingMode},
    math,
    prelude::*,
};

/// Stock passes the mode on to LLVM, whose GPU back ends ignore it, and which on a CPU cannot be run.
pub fn round_as_asked(truncation: arith::Truncf<'_>) {
    let Some(mode) = truncation.roundingmode() else { return };
    let at = Builder::before(*truncation);
    let wide = truncation.in_();
    let nearest = at.convert(OpKind::ArithTruncf, wide, truncation.out().ty());
    let neighbours = || Neighbours::new(at, wide, nearest);
    let rounded = match mode {
        RoundingMode::ToNearestEven => nearest,
        RoundingMode::TowardZero => neighbours().toward_zero(),
        RoundingMode::Upward => neighbours().outward_if_sign(CmpFPredicate::Ogt),
        RoundingMode::Downward => neighbours().outward_if_sign(CmpFPredicate::Olt),
        RoundingMode::ToNearestAway => neighbours().outward_if_tied(),
    };
    truncation.replace_with(&[rounded]);
}

/// The narrow floats on either side of a wide one, as their bits. If the wide one needs no rounding,
/// they are the same.
struct Neighbours<'a> {
    /// Inserts before the truncation.
    at: Builder<'a>,
    /// The type to round to.
    narrow_type: Type<'a>,
    /// The value to round.
    wide: Value<'a>,
    /// The absolute value of `wide`.
    exact: Value<'a>,
    /// The neighbour that is toward zero.
    inner: Value<'a>,
    /// The neighbour that is away from zero.
    outer: Value<'a>,
    /// Whichever of the two the hardware picks.
    nearest: Value<'a>,
}

impl<'a> Neighbours<'a> {
    fn new(at: Builder<'a>, wide: Value<'a>, nearest: Value<'a>) -> Self {
        let narrow_type = nearest.ty();
        let width = narrow_type.scalar().float_bits().unwrap_or(u32::BITS);
        let bits_type = shaped_like(narrow_type, at.context.int(width));
        let exact = math::Absf::new(at, wide).value();
        let nearest = at.convert(OpKind::ArithBitcast, nearest, bits_type);

        // Adds or subtracts 1 if the nearest float's magnitude compares so with the exact one.
        let step_if = |predicate, step| {
            let magnitude = widened_magnitude(at, nearest, narrow_type, wide.ty());
            let holds = compare_floats(at, predicate, magnitude, exact);
            at.binary(step, nearest, at.convert(OpKind::ArithExtui, holds, bits_type))
        };
        let inner = step_if(CmpFPredicate::Ogt, OpKind::ArithSubi);
        let outer = step_if(CmpFPredicate::Olt, OpKind::ArithAddi);
        Self { at, narrow_type, wide, exact, inner, outer, nearest }
    }

    fn toward_zero(&self) -> Value<'a> {
        self.as_float(self.inner)
    }

    /// The outer neighbour if the value compares so with zero, and else the inner one.
    fn outward_if_sign(&self, predicate: CmpFPredicate) -> Value<'a> {
        let at = self.at;
        let zero = splat(at, self.wide.ty(), 0);
        let is_outward = compare_floats(at, predicate, self.wide, zero);
        self.as_float(at.select(is_outward, self.outer, self.inner))
    }

    /// The outer neighbour if both are equally far, and else the nearer one.
    fn outward_if_tied(&self) -> Value<'a> {
        let at = self.at;
        let magnitude = |bits| widened_magnitude(at, bits, self.narrow_type, self.wide.ty());
        let to_inner = at.binary(OpKind::ArithSubf, self.exact, magnitude(self.inner));
        let to_outer = at.binary(OpKind::ArithSubf, magnitude(self.outer), self.exact);
        let is_tied = compare_floats(at, CmpFPredicate::Oeq, to_inner, to_outer);
        self.as_float(at.select(is_tied, self.outer, self.nearest))
    }

    fn as_float(&self, bits: Value<'a>) -> Value<'a> {
        self.at.convert(OpKind::ArithBitcast, bits, self.narrow_type)
    }
}

/// The absolute value, as a wide float, of the narrow one that has these bits.
fn widened_magnitude<'a>(
    at: Builder<'a>,
    bits: Value<'a>,
    narrow_type: Type<'a>,
    wide_type: Type<'a>,
) -> Value<'a> {
    let narrow = at.convert(OpKind::ArithBitcast, bits, narrow_type);
    let wide = at.convert(OpKind::ArithExtf, narrow, wide_type);
    math::Absf::new(at, wide).value()
}
