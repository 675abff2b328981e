//! Writes bounds into the IR.

use crate::{
    analysis::Analysis,
    bounds::Bounds,
    declarations::KNOWN_GRID_SIZES,
    options::GridBounds,
    range_attrs::narrow_range,
    scope::{IdRead, Scope},
    vendor,
};
use warpbound_analysis::ranges::{IdExt, WARP_SIZE};
use warpbound_ir::{Attr, Builder, Op};
use warpbound_ops::{
    Dialect, IdKind, attrs, gpu,
    ids::UPPER_BOUND,
    kernels::{LaunchArgument, launch_arguments},
    prelude::*,
};
use warpbound_target::Target;

/// Declares each kernel's block to the driver, bounds each id op, and folds those with one value.
pub fn write_bounds(analysis: &Analysis<'_>, grid_bounds: GridBounds) {
    let target = analysis.target;
    annotate_lowered(analysis);
    for scope in &analysis.scopes {
        if grid_bounds == GridBounds::Hardware {
            for name in KNOWN_GRID_SIZES {
                scope.op.remove_attr(name);
            }
        }
        if scope.reads.iter().any(|read| depends_on_warp_size(read.id.kind)) {
            scope.op.set_attr(WARP_SIZE, scope.op.context().i64(target.warp_size().into()));
        }
        if scope.is_kernel {
            declare_sizes(scope, target);
        }
        for &read in scope.reads.iter().filter(|read| read.op.dialect() == Dialect::Gpu) {
            bound_gpu_op(read, target);
        }
        if let Some(launch) = scope.op.cast::<gpu::Launch>() {
            replace_id_arguments(launch, &scope.bounds);
        }
    }
}

/// Puts ranges on the id reads that are NVVM, ROCDL or intrinsic calls already.
pub fn annotate_lowered(analysis: &Analysis<'_>) {
    let vendor = vendor::of(analysis.target);
    for scope in &analysis.scopes {
        for read in scope.reads.iter().filter(|read| read.op.dialect() != Dialect::Gpu) {
            narrow_range(read.op, read.id, read.range);
        }
        vendor.bound_computed_ids(scope.op, &scope.bounds);
    }
}

fn depends_on_warp_size(kind: IdKind) -> bool {
    matches!(kind, IdKind::Lane | IdKind::Subgroup | IdKind::SubgroupSize | IdKind::SubgroupCount)
}

/// Gives a kernel the attributes that tell MLIR and the driver of its sizes.
fn declare_sizes(kernel: &Scope<'_>, target: Target) {
    // MLIR takes a known block size to be that of every block, so a partial one rules it out.
    if kernel.op.is::<gpu::Func>()
        && kernel.bounds.is_uniform
        && let Some(shape) = kernel.bounds.exact_block()
    {
        kernel.op.set_attr(gpu::Func::KNOWN_BLOCK_SIZE, kernel.op.context().i32s(&shape));
    }
    let vendor = vendor::of(target);
    if target.limits().cluster_total.is_some()
        && let Some(shape) = declared_cluster(kernel.op)
    {
        vendor.declare_cluster(kernel.op, shape);
    }
    vendor.declare_bounds(kernel.op, &kernel.bounds, target);
}

fn declared_cluster(kernel: Op<'_>) -> Option<Attr<'_>> {
    let names = [gpu::Func::KNOWN_CLUSTER_SIZE, attrs::gpu::KNOWN_CLUSTER_SIZE, attrs::nvvm::CLUSTER_DIM];
    names.into_iter().find_map(|name| kernel.attr(name))
}

/// Folds an id op of the `gpu` dialect if it has one value, or else gives it an `upper_bound`.
fn bound_gpu_op(read: IdRead<'_>, target: Target) {
    let IdRead { op, id, range } = read;
    if let Some(value) = range.constant() {
        op.replace_with(&[Builder::before(op).index(value as i64)]);
    } else if id.kind != IdKind::Lane {
        op.set_attr(UPPER_BOUND, id.upper_bound(op.context(), range));
    } else if !op.has(UPPER_BOUND) {
        // A lane id's bound is taken to bound the warp's size too, so a small block cannot lower it.
        op.set_attr(UPPER_BOUND, op.context().index().attr(target.warp_size().into()));
    }
}

/// The arguments of a launch's body cannot carry bounds, so id ops or constants take their place.
fn replace_id_arguments(launch: gpu::Launch<'_>, bounds: &Bounds) {
    for LaunchArgument { value: argument, id } in launch_arguments(launch) {
        if !argument.is_used() {
            continue;
        }
        let at = Builder::at_start(launch.untyped().body(), launch.location());
        let range = bounds.range(id);
        let replacement = match range.constant() {
            Some(value) => at.index(value as i64),
            None => id.build_within(at, Some(range)),
        };
        argument.replace_with(replacement);
    }
}
