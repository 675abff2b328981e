//! Math that the chips have instructions for, which stock would send to a device library, and the
//! library calls that stock gets wrong.

use crate::direct::{fast_math, is_llvm_value};
use warpbound_ir::{Builder, Op, Value};
use warpbound_ops::prelude::*;
use warpbound_target::Target;

/// LLVM's op for one of `math` or `arith`, if both back ends select it without a library.
fn native(op: Op<'_>, target: Target) -> Option<&'static str> {
    let is_amd_single = target.is_amd() && op.result(0).ty().scalar().float_bits() <= Some(32);
    Some(match op.name() {
        "math.fma" => "llvm.intr.fma",
        "math.absf" => "llvm.intr.fabs",
        "math.copysign" => "llvm.intr.copysign",
        "math.floor" => "llvm.intr.floor",
        "math.ceil" => "llvm.intr.ceil",
        "math.trunc" => "llvm.intr.trunc",
        "math.round" => "llvm.intr.round",
        "math.roundeven" => "llvm.intr.roundeven",
        "math.sqrt" | "math.rsqrt" => "llvm.intr.sqrt",
        "math.ctpop" => "llvm.intr.ctpop",
        "math.ctlz" => "llvm.intr.ctlz",
        "math.cttz" => "llvm.intr.cttz",
        "math.absi" => "llvm.intr.abs",
        "arith.maxnumf" => "llvm.intr.maxnum",
        "arith.minnumf" => "llvm.intr.minnum",
        "arith.maximumf" => "llvm.intr.maximum",
        "arith.minimumf" => "llvm.intr.minimum",
        "math.exp" if is_amd_single => "llvm.intr.exp",
        "math.exp2" if is_amd_single => "llvm.intr.exp2",
        "math.log" if is_amd_single => "llvm.intr.log",
        "math.log2" if is_amd_single => "llvm.intr.log2",
        "math.log10" if is_amd_single => "llvm.intr.log10",
        "math.isnan" | "math.isinf" | "math.isfinite" | "math.isnormal" => "llvm.intr.is.fpclass",
        _ => return None,
    })
}

/// Whether `op` is one of those that [`native`] gives and stock's conversions refuse.
pub fn is_native_intrinsic(op: Op<'_>, target: Target) -> bool {
    match op.name().strip_prefix("llvm.intr.") {
        Some("fabs" | "copysign" | "floor" | "ceil" | "round" | "roundeven" | "sqrt") => true,
        Some("exp" | "exp2" | "log" | "log2" | "log10") => {
            target.is_amd() && op.result(0).ty().scalar().float_bits() <= Some(32)
        }
        _ => false,
    }
}

pub fn lower(device: Op<'_>, target: Target) {
    for op in device.find(|op| {
        op.old_dialect() == "math"
            || op.name().starts_with("arith.m")
            || matches!(op.name(), "cf.assert" | "gpu.printf")
    }) {
        let at = Builder::before(op);
        if op.name() == "cf.assert" {
            // Stock would call the host's `abort` on AMD.
            if target.is_amd() {
                at.when(at.old_with_constant("arith.xori", op.operand(0), 1))
                    .op("llvm.intr.trap", &[])
                    .build();
                op.erase();
            }
        } else if op.name() == "gpu.printf" {
            // As C promotes the arguments of a variadic call; stock packs them as they are.
            for (position, value) in op.operands().into_iter().enumerate() {
                if let Some(bits @ ..32) = value.ty().int_bits().filter(|_| value.ty().is_signless()) {
                    op.set_operand(
                        position,
                        at.old_cast(
                            if bits == 1 { "arith.extui" } else { "arith.extsi" },
                            value,
                            at.context.int(32),
                        ),
                    );
                }
            }
        } else if let Some(name) =
            native(op, target).filter(|_| op.operand(0).ty().is_index() || is_llvm_value(op.operand(0).ty()))
        {
            op.replace_with(&[call(at, op, name)]);
        }
    }
}

fn call<'a>(at: Builder<'a>, op: Op<'a>, name: &str) -> Value<'a> {
    let (context, ty) = (at.context, op.result(0).ty());
    let plain = |ty: warpbound_ir::Type<'a>| if ty.is_index() { context.int(64) } else { ty };
    let operands: Vec<_> = op
        .operands()
        .into_iter()
        .map(|value| at.old_cast("arith.index_cast", value, plain(value.ty())))
        .collect();
    let attr = match op.name() {
        "math.ctlz" | "math.cttz" => Some(("is_zero_poison", context.int(1).attr(0))),
        "math.absi" => Some(("is_int_min_poison", context.int(1).attr(0))),
        "math.isnan" => Some(("bit", context.i32(0x003))),
        "math.isinf" => Some(("bit", context.i32(0x204))),
        "math.isfinite" => Some(("bit", context.i32(0x1f8))),
        "math.isnormal" => Some(("bit", context.i32(0x108))),
        _ => fast_math(op),
    };
    let result = at.op(name, &operands).old_attrs(attr).value(plain(ty));
    if op.name() != "math.rsqrt" {
        return at.old_cast("arith.index_cast", result, ty);
    }
    let one = if ty.old_vector().is_some() { format!("dense<1.0> : {ty}") } else { format!("1.0 : {ty}") };
    let one = at.op("arith.constant", &[]).attr("value", context.parse_attr(&one)).value(ty);
    at.op("llvm.fdiv", &[one, result]).old_attrs(attr).value(ty)
}
