//! The rounding steps that fast math drops.
//!
//! LLVM gets a flag only where it is known what it will make of that. It never gets `nnan`, `ninf` or `reassoc`,
//! by which it could lose the infinities of a mask.

use super::add_flag;
use warpbound_ir::{Op, Value};
use warpbound_ops::{
    OpKind::*,
    arith::{self, FastMathFlags},
    prelude::*,
};

/// Takes those liberties with every op of a device module.
pub fn drop_rounding_steps(device: Op<'_>) {
    for op in device.find(|op| matches!(op.kind(), ArithTruncf | LlvmFptrunc)) {
        skip_round_trip(op);
    }
    for op in device.all() {
        match op.kind() {
            ArithMulf | LlvmFmul => fuse_with_only_sum(op),
            ArithDivf | LlvmFdiv if is_constant(op.operand(1)) => add_flag(op, FastMathFlags::ARCP),
            _ => {}
        }
    }
}

/// Whether a float, or each of a vector, is known now.
pub fn is_constant(value: Value<'_>) -> bool {
    value.producer().is_some_and(|op| match op.kind() {
        ArithConstant | LlvmMlirConstant => true,
        VectorBroadcast | ArithExtf | ArithTruncf | ArithSitofp => is_constant(op.operand(0)),
        _ => false,
    })
}

/// A float that is rounded to 16 bits only to be extended again stays as it is. If anything else sees the rounded
/// value, all do: they may compare it.
fn skip_round_trip(rounding: Op<'_>) {
    let exact = rounding.operand(0);
    let rounded = rounding.result(0);
    let restores =
        |user: &Op<'_>| matches!(user.kind(), ArithExtf | LlvmFpext) && user.result(0).ty() == exact.ty();
    let is_plain =
        rounded.ty().scalar().float_bits() == Some(16) && !rounding.has(arith::Truncf::ROUNDINGMODE);
    if is_plain && rounded.users().iter().all(restores) {
        for extension in rounded.users() {
            extension.replace_with(&[exact]);
        }
        rounding.erase();
    }
}

/// A product with other users stays rounded. Else a softmax would subtract the greatest rounded score from
/// unrounded ones, and large scores would overflow.
fn fuse_with_only_sum(product: Op<'_>) {
    if let [sum] = product.result(0).users()[..]
        && matches!(sum.kind(), ArithAddf | ArithSubf | LlvmFadd | LlvmFsub)
    {
        add_flag(product, FastMathFlags::CONTRACT);
        add_flag(sum, FastMathFlags::CONTRACT);
    }
}
