//! AMD's approximate instructions.

use super::Rocdl;
use crate::{
    emit::intrinsic,
    math::{Approximations, Basic, float_constant},
};
use std::f64::consts::TAU;
use warpbound_ir::{Builder, Value};
use warpbound_ops::{OpKind, prelude::*};
use warpbound_target::Target;

/// Before this generation, a sine or cosine takes at most 256 turns.
const FIRST_WITH_ANY_ANGLE: u32 = 90;

impl Approximations for Rocdl {
    fn approximate<'a>(&self, at: Builder<'a>, function: Basic, x: Value<'a>, target: Target) -> Value<'a> {
        match function {
            Basic::Exp2 => unary(at, "llvm.amdgcn.exp2", x),
            Basic::Log2 => unary(at, "llvm.amdgcn.log", x),
            Basic::Sin => unary(at, "llvm.amdgcn.sin", in_turns(at, x, target)),
            Basic::Cos => unary(at, "llvm.amdgcn.cos", in_turns(at, x, target)),
            Basic::Sqrt => unary(at, "llvm.amdgcn.sqrt", x),
            Basic::ReciprocalRoot => unary(at, "llvm.amdgcn.rsq", x),
        }
    }

    fn divide<'a>(&self, at: Builder<'a>, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
        at.binary(OpKind::ArithMulf, dividend, unary(at, "llvm.amdgcn.rcp", divisor))
    }

    /// The back end makes the clamp a modifier of the instruction before.
    fn saturated_fma<'a>(&self, at: Builder<'a>, operands: [Value<'a>; 3]) -> Value<'a> {
        let ty = operands[0].ty();
        let sum = at.of_kind(OpKind::MathFma, &operands).value(ty);
        let positive = at.binary(OpKind::ArithMaxnumf, sum, float_constant(at, ty, 0.0));
        at.binary(OpKind::ArithMinnumf, positive, float_constant(at, ty, 1.0))
    }
}

fn in_turns<'a>(at: Builder<'a>, radians: Value<'a>, target: Target) -> Value<'a> {
    let turns = at.binary(OpKind::ArithMulf, radians, float_constant(at, radians.ty(), 1.0 / TAU));
    if target.generation() < FIRST_WITH_ANY_ANGLE { unary(at, "llvm.amdgcn.fract", turns) } else { turns }
}

fn unary<'a>(at: Builder<'a>, name: &str, x: Value<'a>) -> Value<'a> {
    intrinsic(at, name, &[x]).results_type(x.ty()).value()
}
