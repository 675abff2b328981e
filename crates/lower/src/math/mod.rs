//! Math that the chips have instructions for, which stock would send to a device library.
//!
//! `approximate` and `liberties` change results, where fast math allows that. `exponential` and `error_function`
//! take a library's place, and `extremes` and `quotients` give the same bits in fewer instructions.

mod approximate;
mod error_function;
mod exponential;
mod extremes;
mod intrinsics;
mod liberties;
mod quotients;
mod table;

pub use approximate::{Approximations, Approximator, Basic};
pub use extremes::select_extremes;
pub use intrinsics::make_portable;
pub use liberties::drop_rounding_steps;
pub use quotients::divide_by_constants;

use crate::{
    backend::Backend,
    emit::{FAST_MATH, fast_math},
    types::is_plain,
};
use table::{Twins, function_of};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{
    Dialect, OpKind,
    arith::{self, FastMathFlags},
    llvm, math,
    prelude::*,
};
use warpbound_target::Target;

/// How LLVM computes an op of `math` or `arith`.
#[derive(Clone, Copy)]
enum Native {
    /// With an op that has the same operands and fast-math flags.
    Same(OpKind),
    /// With such an op, told by this attribute that no operand makes its result poison.
    Total { kind: OpKind, poison_flag: &'static str },
    /// By asking whether a float is in one of these classes.
    IsInClasses(i64),
    /// As one over the square root.
    ReciprocalRoot,
}

/// The bits of `llvm.is.fpclass`. Each constant covers both signs, or both kinds of NaN.
mod class {
    pub const NAN: i64 = 0x003;
    pub const INFINITE: i64 = 0x204;
    pub const NORMAL: i64 = 0x108;
    pub const SUBNORMAL: i64 = 0x090;
    pub const ZERO: i64 = 0x060;
}

/// How LLVM computes `op`, if the back end selects that without a library.
fn native(op: Op<'_>, backend: &dyn Backend) -> Option<Native> {
    use {Native::*, OpKind::*};
    Some(match op.kind() {
        MathRsqrt => ReciprocalRoot,
        MathCtlz => Total { kind: LlvmIntrCtlz, poison_flag: llvm::IntrCtlz::IS_ZERO_POISON },
        MathCttz => Total { kind: LlvmIntrCttz, poison_flag: llvm::IntrCttz::IS_ZERO_POISON },
        MathAbsi => Total { kind: LlvmIntrAbs, poison_flag: llvm::IntrAbs::IS_INT_MIN_POISON },
        MathIsnan => IsInClasses(class::NAN),
        MathIsinf => IsInClasses(class::INFINITE),
        MathIsfinite => IsInClasses(class::NORMAL | class::SUBNORMAL | class::ZERO),
        MathIsnormal => IsInClasses(class::NORMAL),
        kind => {
            let twins = Twins::of_portable(kind)?;
            twins.is_selected(op.result(0).ty(), backend).then_some(Same(twins.llvm))?
        }
    })
}

/// Rewrites each `math.fma` of a 16-bit float that the chip has no instruction for.
pub fn expand_missing_fma(device: Op<'_>, backend: &dyn Backend, target: Target) {
    for fma in device.find_all::<math::Fma>() {
        let scalar = fma.result().ty().scalar();
        if scalar.float_bits() == Some(u16::BITS) && !backend.has_fma(scalar, target) {
            warpbound_legalize::multiply_add_in_doubles(fma);
        }
    }
}

/// Whether [`lower`] takes `op`.
pub fn is_native(op: Op<'_>, backend: &dyn Backend) -> bool {
    native(op, backend).is_some() && is_plain(working_type(op.operand(0).ty()))
}

/// Replaces an op that [`is_native`] with LLVM's.
pub fn lower(op: Op<'_>, backend: &dyn Backend) {
    let Some(native) = native(op, backend) else { return };
    let at = Builder::before(op);
    let mut operands = op.operands();
    for operand in &mut operands {
        let flat = at.convert(OpKind::VectorShapeCast, *operand, flattened(operand.ty()));
        *operand = at.convert(OpKind::ArithIndexCast, flat, working_type(operand.ty()));
    }
    let wanted = op.result(0).ty();
    let ty = working_type(wanted);
    let with_same_flags =
        |kind, operands: &[_]| at.of_kind(kind, operands).optional(FAST_MATH, fast_math(op)).value(ty);
    let result = match native {
        Native::Same(kind) => with_same_flags(kind, &operands),
        Native::Total { kind, poison_flag } => {
            at.of_kind(kind, &operands).attr(poison_flag, at.context.bool(false)).value(ty)
        }
        Native::IsInClasses(classes) => llvm::IntrIsFpclass::new(at, ty, operands[0], classes).value(),
        Native::ReciprocalRoot => {
            let root = with_same_flags(OpKind::LlvmIntrSqrt, &operands);
            with_same_flags(OpKind::LlvmFdiv, &[float_constant(at, ty, 1.0), root])
        }
    };
    let flat = at.convert(OpKind::ArithIndexCast, result, flattened(wanted));
    op.replace_with(&[at.convert(OpKind::VectorShapeCast, flat, wanted)]);
}

/// The name of the intrinsic, if `op` is one that the back end selects and stock's conversions refuse.
pub fn refused_by_stock(op: Op<'_>, backend: &dyn Backend) -> Option<String> {
    let twins = Twins::of_llvm(op.kind())?;
    let is_refused = !twins.passes_stock() && twins.is_selected(op.result(0).ty(), backend);
    function_of(twins.llvm).filter(|_| is_refused).map(|function| format!("llvm.{function}"))
}

/// The fast-math flags of an op of `arith`, `math` or LLVM.
fn flags_of(op: Op<'_>) -> Option<FastMathFlags> {
    match op.dialect() {
        Dialect::Llvm => llvm::FastmathFlags::from_attr(op.attr(FAST_MATH)?)?.translate(),
        _ => FastMathFlags::from_attr(op.attr(arith::Addf::FASTMATH)?),
    }
}

fn has_flag(op: Op<'_>, flag: FastMathFlags) -> bool {
    flags_of(op).is_some_and(|flags| flags.contains(flag))
}

fn add_flag(op: Op<'_>, flag: FastMathFlags) {
    let flags = flags_of(op).unwrap_or_default() | flag;
    if op.dialect() != Dialect::Llvm {
        op.set_attr(arith::Addf::FASTMATH, flags.to_attr(op.context()));
    } else if let Some(flags) = flags.translate::<llvm::FastmathFlags>() {
        op.set_attr(FAST_MATH, flags.to_attr(op.context()));
    }
}

/// LLVM's vectors have one dimension.
fn flattened(ty: Type<'_>) -> Type<'_> {
    match ty.vector() {
        Some(vector) if vector.shape.len() != 1 && !ty.is_scalable() => {
            vector.element.vector_of(&[vector.shape.iter().copied().fold(1, i64::saturating_mul)])
        }
        _ => ty,
    }
}

/// The type in which LLVM computes a value.
fn working_type(ty: Type<'_>) -> Type<'_> {
    let flat = flattened(ty);
    if !flat.scalar().is_index() || flat.is_scalable() {
        return flat;
    }
    let element = ty.context().int(64);
    flat.vector().map_or(element, |vector| element.vector_of(&vector.shape))
}

/// A number as a float, or in each element of a vector.
pub fn float_constant<'a>(at: Builder<'a>, ty: Type<'a>, number: f64) -> Value<'a> {
    let text = if ty.vector().is_some() { format!("dense<{number:?}>") } else { format!("{number:?}") };
    arith::Constant::new(at, ty, at.context.parse_attr(&format!("{text} : {ty}"))).value()
}

/// The number that a float is, or each element of a vector, if an `arith.constant` says.
fn constant_of(value: Value<'_>) -> Option<f64> {
    let attr = value.produced_by::<arith::Constant>()?.value();
    attr.splat().unwrap_or(attr).float()
}
