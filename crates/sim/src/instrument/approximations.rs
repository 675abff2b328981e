//! The chips' approximate instructions on `f32`. Each gives the nearest float here, where a chip may be off by a
//! bit or two, and flushes denormals where the chip does.

use super::{instrumenter::Instrumenter, ir::Value};
use crate::jit::APPROXIMATE;
use std::f64::consts::TAU;

const MOST_OPERANDS: usize = 3;

/// What an intrinsic computes.
struct Approximation {
    /// Its name, without `llvm.`, `.ftz` and a type.
    name: &'static str,
    operands: usize,
    exact: fn([f64; MOST_OPERANDS]) -> f64,
}

const fn unary(name: &'static str, exact: fn([f64; MOST_OPERANDS]) -> f64) -> Approximation {
    Approximation { name, operands: 1, exact }
}

static ALL: &[Approximation] = &[
    unary("nvvm.ex2.approx", |[x, ..]| x.exp2()),
    unary("nvvm.lg2.approx", |[x, ..]| x.log2()),
    unary("nvvm.sin.approx", |[x, ..]| x.sin()),
    unary("nvvm.cos.approx", |[x, ..]| x.cos()),
    unary("nvvm.sqrt.approx", |[x, ..]| x.sqrt()),
    unary("nvvm.rsqrt.approx", |[x, ..]| x.sqrt().recip()),
    unary("nvvm.rcp.approx", |[x, ..]| x.recip()),
    Approximation { name: "nvvm.div.approx", operands: 2, exact: |[x, y, _]| x * flushed(y.recip()) },
    Approximation { name: "nvvm.div.full", operands: 2, exact: |[x, y, _]| x / y },
    // Unlike `clamp`, these make 0 of a NaN.
    Approximation {
        name: "nvvm.fma.rn.sat",
        operands: 3,
        exact: |[x, y, z]| 1f64.min(x.mul_add(y, z).max(0.0)),
    },
    unary("amdgcn.exp2", |[x, ..]| x.exp2()),
    unary("amdgcn.log", |[x, ..]| x.log2()),
    unary("amdgcn.sin", |[turns, ..]| (turns.fract() * TAU).sin()),
    unary("amdgcn.cos", |[turns, ..]| (turns.fract() * TAU).cos()),
    unary("amdgcn.sqrt", |[x, ..]| x.sqrt()),
    unary("amdgcn.rsq", |[x, ..]| x.sqrt().recip()),
    unary("amdgcn.rcp", |[x, ..]| x.recip()),
    unary("amdgcn.fract", |[x, ..]| x - x.floor()),
];

impl Instrumenter<'_> {
    /// Replaces a call if it is of one of these, and says whether it is.
    pub fn try_approximation(&mut self, call: Value, name: &str) -> bool {
        let float = self.module.float();
        let stem = name.trim_start_matches("llvm.").trim_end_matches(".f32").trim_end_matches(".f");
        let flushes = stem.ends_with(".ftz") || stem.starts_with("amdgcn.");
        let stem = stem.trim_end_matches(".ftz");
        let Some(row) = ALL.iter().position(|known| known.name == stem) else { return false };
        let operands = call.arguments();
        let are_floats = call.ty() == float && operands.iter().all(|operand| operand.ty() == float);
        if self.side.is_host() || !are_floats || operands.len() != ALL[row].operands {
            return false;
        }
        let operand = |position: usize| *operands.get(position).unwrap_or(&operands[0]);
        let arguments =
            [self.word(row as u64), self.word(flushes.into()), operand(0), operand(1), operand(2)];
        let signature = float.function(&arguments.map(Value::ty));
        let function = self.module.function_named(&APPROXIMATE.to_string_lossy(), signature);
        call.replace_with(self.builder.call(function, float, &arguments));
        true
    }
}

/// What the code calls in place of the intrinsic in this row of the table.
pub extern "C" fn approximate(row: u64, flushes: u64, x: f32, y: f32, z: f32) -> f32 {
    let flush = |number: f64| if flushes != 0 { flushed(number) } else { number };
    let Some(approximation) = ALL.get(row as usize) else { return f32::NAN };
    flush((approximation.exact)([x, y, z].map(|operand| flush(operand.into())))) as f32
}

fn flushed(number: f64) -> f64 {
    if number.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(number) } else { number }
}
