//! NVIDIA's approximate instructions. Only those that flush denormals are one machine instruction each.

use super::Nvvm;
use crate::{
    emit::intrinsic,
    math::{Approximations, Basic},
};
use warpbound_ir::{Builder, Value};
use warpbound_target::Target;

impl Approximations for Nvvm {
    fn approximate<'a>(&self, at: Builder<'a>, function: Basic, x: Value<'a>, _: Target) -> Value<'a> {
        let name = match function {
            Basic::Exp2 => "llvm.nvvm.ex2.approx.ftz",
            Basic::Log2 => "llvm.nvvm.lg2.approx.ftz.f",
            Basic::Sin => "llvm.nvvm.sin.approx.ftz.f",
            Basic::Cos => "llvm.nvvm.cos.approx.ftz.f",
            Basic::Sqrt => "llvm.nvvm.sqrt.approx.ftz.f",
            Basic::ReciprocalRoot => "llvm.nvvm.rsqrt.approx.ftz.f",
        };
        intrinsic(at, name, &[x]).results_type(x.ty()).value()
    }

    fn divide<'a>(&self, at: Builder<'a>, dividend: Value<'a>, divisor: Value<'a>) -> Value<'a> {
        intrinsic(at, "llvm.nvvm.div.approx.ftz.f", &[dividend, divisor]).results_type(dividend.ty()).value()
    }

    fn saturated_fma<'a>(&self, at: Builder<'a>, operands: [Value<'a>; 3]) -> Value<'a> {
        intrinsic(at, "llvm.nvvm.fma.rn.sat.f", &operands).results_type(operands[0].ty()).value()
    }
}
