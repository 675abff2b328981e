//! Lowers host code to the LLVM dialect with stock passes. Launches become calls of the runtime,
//! and device buffers become ordinary ones.

mod gpu_ops;
mod memory;
mod stock;

use crate::tables::Kernel;
use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Failed, Op, Root};
use warpbound_ops::{Dialect, attrs, prelude::*, scf};

/// Leaves only host code, in the LLVM dialect. A launch names its kernel by an index in `kernels`.
pub fn lower(root: &mut Root<'_>, kernels: &[Kernel]) -> Result<(), Failed> {
    root.edit(|root| {
        keep_host_code(root);
        refuse_tensors(root)?;
        drop_unreachable_blocks(root);
        inline_loops_of_rank_zero(root);
        memory::drop_memory_spaces(root);
        memory::replace_atomics(root);
        gpu_ops::replace(root, kernels)
    })?;
    stock::lower_to_llvm(root)
}

/// Erases device code and transform scripts, which are in modules and ops of their own.
fn keep_host_code(root: Op<'_>) {
    for op in root.body().ops() {
        // The ops that other dialects add to `transform` have no kind, so ask by name.
        if op.is_module() || op.dialect_name() == Dialect::Transform.name() {
            op.erase();
        }
    }
    root.remove_attr(attrs::gpu::CONTAINER_MODULE);
    root.remove_attr(attrs::transform::WITH_NAMED_SEQUENCE);
}

fn refuse_tensors(root: Op<'_>) -> Result<(), Failed> {
    let on_tensors = root.find(|op| op.results().iter().any(|result| result.ty().is_tensor()));
    match on_tensors.first() {
        Some(op) => Err(op.error("code on tensors cannot be run; bufferize it first").emit()),
        None => Ok(()),
    }
}

/// Stock conversions would leave them as they are.
fn drop_unreachable_blocks(root: Op<'_>) {
    let innermost_first = root.find(|op| op.region_count() > 0).into_iter().rev();
    for region in innermost_first.flat_map(Op::regions) {
        let reachable: FxHashSet<_> = region.blocks_in_flow_order().into_iter().collect();
        for block in region.blocks() {
            if !reachable.contains(&block) {
                block.erase();
            }
        }
    }
}

/// An `scf.forall` of no dimensions runs its body once. Stock's conversion crashes on it.
fn inline_loops_of_rank_zero(root: Op<'_>) {
    for forall in root.find_all::<scf::Forall>() {
        if !forall.static_step().is_empty() {
            continue;
        }
        let at = Builder::before(*forall);
        for op in forall.body().ops() {
            if !op.is::<scf::ForallInParallel>() {
                at.take(op);
            }
        }
        forall.erase();
    }
}
