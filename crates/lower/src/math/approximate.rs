//! Functions and divisions by the chips' approximate instructions, where `afn` or fast math allows that.
//!
//! All compute in `f32`, and a denormal counts as zero. Infinities and NaNs come out as the exact functions
//! give them. The exact exponential and error function are made of the same instructions, and
//! are put in here too.

use super::{
    error_function::error_function, exponential::exponential, flattened, float_constant, has_flag,
    table::Twins,
};
use crate::{backend::Backend, types::is_plain};
use std::f64::consts::{LN_2, LOG2_E, LOG10_2};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::{OpKind, arith::FastMathFlags, llvm, prelude::*};
use warpbound_target::Target;

/// What both vendors approximate in one or two instructions.
#[derive(Clone, Copy)]
pub enum Basic {
    Exp2,
    Log2,
    Sin,
    Cos,
    Sqrt,
    ReciprocalRoot,
}

/// A vendor's approximations. Operands and results are `f32`.
pub trait Approximations {
    /// A function of `x`.
    fn approximate<'a>(&self, at: Builder<'a>, function: Basic, x: Value<'a>, target: Target) -> Value<'a>;

    /// The dividend times the divisor's reciprocal.
    fn divide<'a>(&self, at: Builder<'a>, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a>;

    /// A fused multiply-add that is clamped between 0 and 1. It is exact, unless an operand is a NaN.
    fn saturated_fma<'a>(&self, at: Builder<'a>, operands: [Value<'a>; 3]) -> Value<'a>;
}

/// How an op is made of those.
#[derive(Clone, Copy)]
enum Formula {
    Basic(Basic),
    /// Two to the power of the operand times this factor.
    Exponential(f64),
    /// The binary logarithm times this factor.
    Logarithm(f64),
    Tanh,
    Quotient,
    /// These two are exact, and need no leave.
    ExactExponential,
    ErrorFunction,
}

impl Formula {
    fn of(op: Op<'_>) -> Option<Self> {
        use OpKind::*;
        let kind = Twins::of_llvm(op.kind()).map_or(op.kind(), |twins| twins.portable);
        Some(match kind {
            MathExp2 => Self::Basic(Basic::Exp2),
            MathLog2 => Self::Basic(Basic::Log2),
            MathSin => Self::Basic(Basic::Sin),
            MathCos => Self::Basic(Basic::Cos),
            MathSqrt => Self::Basic(Basic::Sqrt),
            MathRsqrt => Self::Basic(Basic::ReciprocalRoot),
            MathExp => Self::Exponential(LOG2_E),
            MathLog => Self::Logarithm(LN_2),
            MathLog10 => Self::Logarithm(LOG10_2),
            MathTanh => Self::Tanh,
            MathErf => Self::ErrorFunction,
            // LLVM multiplies by the reciprocal of a constant, which is cheaper still.
            ArithDivf | LlvmFdiv if !super::liberties::is_constant(op.operand(1)) => Self::Quotient,
            _ => return None,
        })
    }
}

/// Rewrites the ops of a device module for one chip.
pub struct Approximator<'b> {
    pub backend: &'b dyn Backend,
    pub target: Target,
    /// Whether ops without the `afn` flag are approximated too.
    pub fast_math: bool,
}

impl Approximator<'_> {
    /// Replaces each op that has a formula.
    pub fn rewrite(&self, device: Op<'_>) {
        for op in device.find(|op| Formula::of(op).is_some()) {
            if let Some(formula) = self.formula_for(op) {
                op.replace_with(&[self.each_element(op, formula)]);
            }
        }
    }

    fn formula_for(&self, op: Op<'_>) -> Option<Formula> {
        let ty = op.result(0).ty();
        let bits =
            ty.scalar().float_bits().filter(|bits| matches!(bits, 16 | 32) && is_plain(flattened(ty)))?;
        if self.fast_math || op.kind() == OpKind::MathErf || has_flag(op, FastMathFlags::AFN) {
            return Formula::of(op);
        }
        // A back end that has an exponential of its own takes a shorter way for 16 bits.
        let is_ours =
            op.kind() == OpKind::MathExp && (bits == 32 || !self.backend.has_exp_and_log(ty.scalar()));
        is_ours.then_some(Formula::ExactExponential)
    }

    /// The instructions take no vectors.
    fn each_element<'a>(&self, op: Op<'a>, formula: Formula) -> Value<'a> {
        let at = Builder::before(op);
        let wanted = op.result(0).ty();
        let flat = flattened(wanted);
        let Some(vector) = flat.vector() else { return self.in_f32(at, formula, &op.operands()) };
        let flatten = |operand| at.convert(OpKind::VectorShapeCast, operand, flat);
        let operands: Vec<_> = op.operands().into_iter().map(flatten).collect();
        let mut result = llvm::MlirPoison::new(at, flat).value();
        for position in 0..vector.shape[0] {
            let position = at.int(at.context.int(32), position);
            let extract = |&operand: &Value<'a>| {
                at.of_kind(OpKind::LlvmExtractelement, &[operand, position]).value(vector.element)
            };
            let element = self.in_f32(at, formula, &operands.iter().map(extract).collect::<Vec<_>>());
            result = llvm::Insertelement::new(at, flat, result, element, position).value();
        }
        at.convert(OpKind::VectorShapeCast, result, wanted)
    }

    fn in_f32<'a>(&self, at: Builder<'a>, formula: Formula, operands: &[Value<'a>]) -> Value<'a> {
        let f32 = at.context.parse_type("f32");
        let wide: Vec<_> =
            operands.iter().map(|&operand| at.convert(OpKind::ArithExtf, operand, f32)).collect();
        at.convert(OpKind::ArithTruncf, self.compute(at, formula, &wide), operands[0].ty())
    }

    fn compute<'a>(&self, at: Builder<'a>, formula: Formula, operands: &[Value<'a>]) -> Value<'a> {
        let x = operands[0];
        let number = |number| float_constant(at, x.ty(), number);
        let basic = |function, x| self.backend.approximate(at, function, x, self.target);
        match formula {
            Formula::Basic(function) => basic(function, x),
            Formula::Exponential(factor) => {
                basic(Basic::Exp2, at.binary(OpKind::ArithMulf, x, number(factor)))
            }
            Formula::Logarithm(factor) => at.binary(OpKind::ArithMulf, basic(Basic::Log2, x), number(factor)),
            Formula::Quotient => self.backend.divide(at, x, operands[1]),
            Formula::ExactExponential => exponential(at, x, self.backend, self.target),
            Formula::ErrorFunction => error_function(at, x, self.backend, self.target),
            // 1 - 2 / (exp(2x) + 1). NVIDIA's own instruction has only 11 good bits.
            Formula::Tanh => {
                let power = self.compute(at, Formula::Exponential(2.0 * LOG2_E), &[x]);
                let divisor = at.binary(OpKind::ArithAddf, power, number(1.0));
                at.binary(OpKind::ArithSubf, number(1.0), self.backend.divide(at, number(2.0), divisor))
            }
        }
    }
}
