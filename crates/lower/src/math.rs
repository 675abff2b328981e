//! Math that the chips have instructions for, which stock would send to a device library.

use crate::{
    backend::Backend,
    emit::{FAST_MATH, fast_math},
    types::is_plain,
};
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{OpKind, arith, llvm, prelude::*};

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
    let has_exp_and_log = || backend.has_exp_and_log(op.result(0).ty().scalar());
    Some(match op.kind() {
        MathFma => Same(LlvmIntrFma),
        MathAbsf => Same(LlvmIntrFabs),
        MathCopysign => Same(LlvmIntrCopysign),
        MathFloor => Same(LlvmIntrFloor),
        MathCeil => Same(LlvmIntrCeil),
        MathTrunc => Same(LlvmIntrTrunc),
        MathRound => Same(LlvmIntrRound),
        MathRoundeven => Same(LlvmIntrRoundeven),
        MathSqrt => Same(LlvmIntrSqrt),
        MathRsqrt => ReciprocalRoot,
        MathCtpop => Same(LlvmIntrCtpop),
        MathCtlz => Total { kind: LlvmIntrCtlz, poison_flag: llvm::IntrCtlz::IS_ZERO_POISON },
        MathCttz => Total { kind: LlvmIntrCttz, poison_flag: llvm::IntrCttz::IS_ZERO_POISON },
        MathAbsi => Total { kind: LlvmIntrAbs, poison_flag: llvm::IntrAbs::IS_INT_MIN_POISON },
        ArithMaxnumf => Same(LlvmIntrMaxnum),
        ArithMinnumf => Same(LlvmIntrMinnum),
        ArithMaximumf => Same(LlvmIntrMaximum),
        ArithMinimumf => Same(LlvmIntrMinimum),
        MathExp if has_exp_and_log() => Same(LlvmIntrExp),
        MathExp2 if has_exp_and_log() => Same(LlvmIntrExp2),
        MathLog if has_exp_and_log() => Same(LlvmIntrLog),
        MathLog2 if has_exp_and_log() => Same(LlvmIntrLog2),
        MathLog10 if has_exp_and_log() => Same(LlvmIntrLog10),
        MathIsnan => IsInClasses(class::NAN),
        MathIsinf => IsInClasses(class::INFINITE),
        MathIsfinite => IsInClasses(class::NORMAL | class::SUBNORMAL | class::ZERO),
        MathIsnormal => IsInClasses(class::NORMAL),
        _ => return None,
    })
}

/// Whether [`lower`] takes `op`.
pub fn is_native(op: Op<'_>, backend: &dyn Backend) -> bool {
    native(op, backend).is_some() && is_plain(op.operand(0).ty())
}

/// Replaces an op that [`is_native`] with LLVM's.
pub fn lower(op: Op<'_>, backend: &dyn Backend) {
    let Some(native) = native(op, backend) else { return };
    let at = Builder::before(op);
    let mut operands = op.operands();
    for operand in &mut operands {
        *operand = at.convert(OpKind::ArithIndexCast, *operand, without_index(operand.ty()));
    }
    let ty = without_index(op.result(0).ty());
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
            with_same_flags(OpKind::LlvmFdiv, &[float_one(at, ty), root])
        }
    };
    op.replace_with(&[at.convert(OpKind::ArithIndexCast, result, op.result(0).ty())]);
}

/// The name of the intrinsic, if `op` is one that [`lower`] gives and stock's conversions refuse.
pub fn refused_by_stock(op: Op<'_>, backend: &dyn Backend) -> Option<&'static str> {
    use OpKind::*;
    let has_exp_and_log = || backend.has_exp_and_log(op.result(0).ty().scalar());
    Some(match op.kind() {
        LlvmIntrFabs => "llvm.fabs",
        LlvmIntrCopysign => "llvm.copysign",
        LlvmIntrFloor => "llvm.floor",
        LlvmIntrCeil => "llvm.ceil",
        LlvmIntrRound => "llvm.round",
        LlvmIntrRoundeven => "llvm.roundeven",
        LlvmIntrSqrt => "llvm.sqrt",
        LlvmIntrExp if has_exp_and_log() => "llvm.exp",
        LlvmIntrExp2 if has_exp_and_log() => "llvm.exp2",
        LlvmIntrLog if has_exp_and_log() => "llvm.log",
        LlvmIntrLog2 if has_exp_and_log() => "llvm.log2",
        LlvmIntrLog10 if has_exp_and_log() => "llvm.log10",
        _ => return None,
    })
}

fn without_index(ty: Type<'_>) -> Type<'_> {
    if ty.is_index() { ty.context().int(64) } else { ty }
}

/// 1.0 as a float, or in each element of a vector.
fn float_one<'a>(at: Builder<'a>, ty: Type<'a>) -> Value<'a> {
    let one = if ty.vector().is_some() { "dense<1.0>" } else { "1.0" };
    arith::Constant::new(at, ty, at.context.parse_attr(&format!("{one} : {ty}"))).value()
}
