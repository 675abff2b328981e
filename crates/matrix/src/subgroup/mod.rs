//! Rewrites `gpu.subgroup_mma_*` for any chip.
//!
//! Each type of matrix gets one spread in a module, and each value of it becomes the vector of a lane's
//! fragment. So matrices pass through loops, branches and calls as any vector does. `spreads` chooses
//! those, `ops` rewrites each op, and `tiles` finds a matrix in memory.

mod elementwise;
mod ops;
mod spreads;
mod tiles;
mod types;

pub use elementwise::Arithmetic;
pub use types::MatrixType;

use crate::method::Chip;
use ops::Rewriter;
use spreads::Spreads;
use warpbound_ir::{Diagnostic, Failed, Op, Type, Value, report};
use warpbound_ops::{OpKind, declared, func, gpu, prelude::*};
use warpbound_target::Target;

/// Whether `op` is one of `gpu.subgroup_mma_*`.
pub fn is_matrix_op(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(
        op.kind(),
        GpuSubgroupMmaLoadMatrix
            | GpuSubgroupMmaStoreMatrix
            | GpuSubgroupMmaCompute
            | GpuSubgroupMmaConstantMatrix
            | GpuSubgroupMmaElementwise
            | GpuSubgroupMmaExtractThreadLocal
            | GpuSubgroupMmaInsertThreadLocal
    )
}

/// Replaces all of those in a device module by ops on the lanes' own elements.
pub fn rewrite(device: Op<'_>, target: Target) -> Result<(), Failed> {
    let ops = device.find(is_matrix_op);
    // The ops leave the rounding of their sums open.
    let chip = Chip { target: Some(target), lanes: target.warp_size(), may_widen_sums: true };
    report(ops.iter().filter_map(|&op| ops::check(op, chip.lanes).err()))?;
    report(device.body().ops().into_iter().filter_map(|function| check_block(function, target).err()))?;

    let mut spreads = Spreads::choose(&ops, chip);
    let mut rewriter = Rewriter { chip, spreads: &mut spreads };
    for op in ops {
        rewriter.rewrite(op);
    }
    retype(device, &mut spreads);
    Ok(())
}

/// Code for warps of 32 often has blocks of that size, which are only half of some chips' waves.
fn check_block(function: Op<'_>, target: Target) -> Result<(), Diagnostic<'_>> {
    let Some(block) = declared::block_size(function) else { return Ok(()) };
    let threads = block.into_iter().fold(1, i64::saturating_mul);
    let lanes = i64::from(target.warp_size());
    match function.find(is_matrix_op).first() {
        Some(op) if threads < lanes => Err(op.error(format!(
            "{} needs all {lanes} lanes of a warp of {target}, but the block has {threads} threads: \
            size it by the chip's warps, as a loop that is mapped to warps does",
            op.name()
        ))),
        _ => Ok(()),
    }
}

/// Gives each matrix the type of its fragment, and drops the casts by which the rewritten ops saw that.
fn retype<'a>(device: Op<'a>, spreads: &mut Spreads<'a>) {
    let mut bridges = Vec::new();
    for op in device.all() {
        let is_matrix = |value: &Value<'_>| MatrixType::of(value.ty()).is_some();
        if op.kind() == OpKind::BuiltinUnrealizedConversionCast && op.operand_count() == 1 {
            bridges.push(op);
        }
        let arguments = op.blocks().flat_map(|block| block.arguments());
        for value in op.results().into_iter().chain(arguments).filter(is_matrix) {
            value.set_type(spreads.converted(value.ty()));
        }
        if let Some(function) = op.cast::<func::Func>() {
            function.set_function_type(converted_signature(function.function_type(), spreads));
        } else if let Some(function) = op.cast::<gpu::Func>() {
            function.set_function_type(converted_signature(function.function_type(), spreads));
        }
    }
    for bridge in bridges {
        if bridge.result_count() == 1 && bridge.result(0).ty() == bridge.operand(0).ty() {
            bridge.replace_with(&[bridge.operand(0)]);
        }
    }
}

fn converted_signature<'a>(ty: Type<'a>, spreads: &mut Spreads<'a>) -> Type<'a> {
    let Some(signature) = ty.signature() else { return ty };
    let mut convert =
        |types: Vec<Type<'a>>| types.into_iter().map(|ty| spreads.converted(ty)).collect::<Vec<_>>();
    ty.context().function(&convert(signature.inputs), &convert(signature.results))
}
