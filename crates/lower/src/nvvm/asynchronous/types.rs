//! Lowers `nvgpu`'s types wherever other dialects hand them on. Stock does so only in loops and ifs, and
//! not in functions, calls, branches and selects.

use super::warpgroups::Accumulator;
use warpbound_analysis::nvgpu_types::NvgpuType;
use warpbound_ir::{Builder, Failed, Op, Type, Value, report};
use warpbound_ops::{Dialect, OpKind, func, prelude::*};

/// The type that stock's conversion makes of one of `nvgpu`.
fn lowered(ty: Type<'_>) -> Option<Type<'_>> {
    let context = ty.context();
    match NvgpuType::of(ty)? {
        NvgpuType::CopyToken => Some(context.int(32)),
        NvgpuType::BarrierToken | NvgpuType::MatrixDescriptor(_) => Some(context.int(64)),
        NvgpuType::TensorMap(_) => Some(context.pointer(0)),
        NvgpuType::Accumulator(_) => Some(Accumulator::of(ty)?.ty()),
        group @ NvgpuType::BarrierGroup { .. } => group.barrier_buffer(context),
    }
}

/// Refuses the values that no chip can hold.
pub fn check(device: Op<'_>) -> Result<(), Failed> {
    let values = device.all().into_iter().flat_map(values_defined_by);
    let refused = values.filter(|value| lowered(value.ty()).is_none()).find_map(|value| {
        let rule = match NvgpuType::of(value.ty())? {
            NvgpuType::BarrierGroup { .. } => "a group needs at least one mbarrier, in workgroup memory",
            _ => "an accumulator holds f32 or i32, in a multiple of 64 rows and a multiple of 8 columns, up to 256",
        };
        Some(value.location().error(format!("{} cannot be lowered: {rule}", value.ty())))
    });
    report(refused)
}

/// Leaves such types only on `nvgpu`'s own ops and on the arguments of kernels, with casts between.
pub fn lower_outside_nvgpu(device: Op<'_>) {
    let keeps_types =
        |op: Op<'_>| op.dialect() == Dialect::Nvgpu || op.kind() == OpKind::BuiltinUnrealizedConversionCast;
    for op in device.all() {
        for value in values_defined_by(op) {
            let written = value.ty();
            let Some(lowered) = lowered(written) else { continue };
            let is_kernel_argument = op.is_kernel() && value.block() == Some(op.body());
            if !keeps_types(op) && !is_kernel_argument {
                value.set_type(lowered);
            }
            for operand in value.uses() {
                let wanted = if keeps_types(operand.user) { written } else { lowered };
                operand.set(Builder::before(operand.user).bridge(value, wanted));
            }
        }
        if op.is_function() && !op.is_kernel() {
            lower_signature(op);
        }
    }
}

fn values_defined_by(op: Op<'_>) -> Vec<Value<'_>> {
    op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments())).collect()
}

/// The functions of `func` and of `gpu` keep their type under one name.
fn lower_signature<'a>(function: Op<'a>) {
    let ty = function.attr(func::Func::FUNCTION_TYPE).and_then(|attr| attr.as_type());
    let Some(signature) = ty.and_then(Type::signature) else { return };
    let each =
        |types: Vec<Type<'a>>| -> Vec<_> { types.into_iter().map(|ty| lowered(ty).unwrap_or(ty)).collect() };
    let ty = function.context().function(&each(signature.inputs), &each(signature.results));
    function.set_attr(func::Func::FUNCTION_TYPE, ty.as_attr());
}
