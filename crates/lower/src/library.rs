//! The ops that stock turns into library calls, where the call is needless or wrong.

use crate::{backend::Backend, math};
use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, Typed, gpu, prelude::*};

/// The width of C's `int`.
const C_INT_BITS: u32 = 32;

/// Lowers the math that needs no library, and mends assertions and prints.
pub fn avoid_calls(device: Op<'_>, backend: &dyn Backend) {
    let found = device
        .find(|op| matches!(op.kind(), OpKind::CfAssert | OpKind::GpuPrintf) || math::is_native(op, backend));
    for op in found {
        match op.typed() {
            Typed::CfAssert(assert) => backend.lower_assert(assert),
            Typed::GpuPrintf(print) => promote_arguments(print),
            _ => math::lower(op, backend),
        }
    }
}

/// C promotes the narrow integers of a variadic call, but stock packs them as they are.
fn promote_arguments(print: gpu::Printf<'_>) {
    let at = Builder::before(*print);
    for argument in print.args_uses() {
        let ty = argument.value().ty();
        let extension = match ty.int_bits() {
            _ if !ty.is_signless() => continue,
            Some(1) => OpKind::ArithExtui,
            Some(..C_INT_BITS) => OpKind::ArithExtsi,
            _ => continue,
        };
        argument.set(at.convert(extension, argument.value(), at.context.int(C_INT_BITS)));
    }
}
