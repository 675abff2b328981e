//! LLVM's math that a back end cannot select, or only approximates, in terms of the `math` dialect.

use super::{
    flags_of, float_constant,
    table::{Twins, function_of},
};
use crate::backend::Backend;
use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{Dialect, OpKind, OpKind::*, llvm, math, prelude::*, vector};

/// Those that have no twin in `math`.
const WITHOUT_TWIN: [OpKind; 7] = [
    LlvmIntrExp10,
    LlvmIntrPowi,
    LlvmIntrSincos,
    LlvmIntrLround,
    LlvmIntrLlround,
    LlvmIntrLrint,
    LlvmIntrLlrint,
];

/// Rewrites each of them, whether it is written as an op or as a call of its intrinsic.
pub fn make_portable(device: Op<'_>, backend: &dyn Backend) {
    for op in device.find(|op| op.dialect() == Dialect::Llvm && op.result_count() == 1) {
        if let Some(result) = build_portable(op, backend) {
            op.replace_with(&[result]);
        }
    }
}

/// `None` for an op that may stay.
fn build_portable<'a>(op: Op<'a>, backend: &dyn Backend) -> Option<Value<'a>> {
    let kind = match op.cast::<llvm::CallIntrinsic>() {
        Some(call) => kind_called_by(call)?,
        None => op.kind(),
    };
    let twins = Twins::of_llvm(kind);
    let ty = op.result(0).ty();
    let is_selected = twins.map_or(!WITHOUT_TWIN.contains(&kind), |twins| twins.is_selected(ty, backend));
    if is_selected {
        return None;
    }

    let at = Builder::before(op);
    let flags = flags_of(op);
    let build = |kind, operands: &[_], ty| {
        let flags = flags.map(|flags| flags.to_attr(at.context));
        at.of_kind(kind, operands).optional(math::Exp::FASTMATH, flags).value(ty)
    };
    let operands = op.operands();
    if let Some(twins) = twins {
        return Some(build(twins.portable, &operands, ty));
    }
    let to_integer = |rounding, x: Value<'a>| at.convert(ArithFptosi, build(rounding, &[x], x.ty()), ty);
    Some(match (kind, &operands[..]) {
        (LlvmIntrExp10, &[x]) => build(MathPowf, &[float_constant(at, x.ty(), 10.0), x], ty),
        (LlvmIntrPowi, &[x, power]) => build(MathFpowi, &[x, spread_like(at, power, ty)], ty),
        (LlvmIntrLround | LlvmIntrLlround, &[x]) => to_integer(MathRound, x),
        (LlvmIntrLrint | LlvmIntrLlrint, &[x]) => to_integer(MathRoundeven, x),
        (LlvmIntrSincos, &[x]) => {
            let empty = llvm::MlirPoison::new(at, ty).value();
            let with_sin = llvm::Insertvalue::new(at, ty, empty, build(MathSin, &[x], x.ty()), &[0]).value();
            llvm::Insertvalue::new(at, ty, with_sin, build(MathCos, &[x], x.ty()), &[1]).value()
        }
        _ => return None,
    })
}

/// The op for an intrinsic such as `llvm.exp` or `llvm.exp.v4f32`. Nothing has verified the call, so
/// one with the wrong types is left for LLVM to refuse.
fn kind_called_by(call: llvm::CallIntrinsic<'_>) -> Option<OpKind> {
    let function = call.intrin().split('.').nth(1)?;
    let kind = Twins::llvm_kinds().chain(WITHOUT_TWIN).find(|&kind| function_of(kind) == Some(function))?;
    let types: Vec<_> = call.args().into_iter().map(Value::ty).collect();
    let result = call.results()?.ty();
    types.first()?.scalar().float_bits()?;
    let is_well_typed = match (kind, &types[..]) {
        (LlvmIntrPow | LlvmIntrAtan2, _) => types == [result, result],
        (LlvmIntrPowi, &[base, power]) => base == result && power.int_bits().is_some(),
        (LlvmIntrSincos, &[x]) => result.llvm_fields() == Some(vec![x, x]),
        (LlvmIntrLround | LlvmIntrLlround | LlvmIntrLrint | LlvmIntrLlrint, &[x]) => {
            result.scalar().int_bits().is_some() && shape_of(x) == shape_of(result)
        }
        _ => types == [result],
    };
    is_well_typed.then_some(kind)
}

fn shape_of(ty: Type<'_>) -> Option<Vec<i64>> {
    Some(ty.vector()?.shape)
}

/// A scalar in each element of a vector of the shape of `like`, if that is a vector.
fn spread_like<'a>(at: Builder<'a>, scalar: Value<'a>, like: Type<'a>) -> Value<'a> {
    let Some(shaped) = like.vector() else { return scalar };
    vector::Broadcast::new(at, scalar.ty().vector_of(&shaped.shape), scalar).value()
}
