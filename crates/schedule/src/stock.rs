//! Steers stock's bufferization around what it cannot do, or does wrongly.

use crate::{buffers::has_tensor, host::own_ops, rewrites::rewrite_relayouts};
use warpbound_ir::{AffineMap, AffineNode, Builder, Failed, Op, Region, Root};
use warpbound_ops::{Dialect, linalg, prelude::*};

/// The dialect has no views, since stock converts all of it before we look.
const TOSA: &str = "tosa";
const TOSA_TO_LINALG: &str = "tosa-to-scf,tosa-optional-decompositions,tosa-infer-shapes,tosa-make-broadcastable,\
    tosa-to-linalg-named,tosa-make-broadcastable,tosa-to-linalg,tosa-to-arith{include-apply-rescale},tosa-to-tensor";
const ARITHMETIC_TO_LINALG: &str = "convert-elementwise-to-linalg";
const AFFINE_TO_SCF: &str = "lower-affine";
const ELIMINATE_EMPTIES: &str = "eliminate-empty-tensors";
const BUFFERIZE_OPTIONS: &str = "bufferize-function-boundaries \
    function-boundary-type-conversion=identity-layout-map allow-return-allocs-from-loops";

/// The passes that this module may run. Those for TOSA only need its own dialect besides.
pub(crate) fn all_passes() -> String {
    format!("{ARITHMETIC_TO_LINALG},{AFFINE_TO_SCF},{ELIMINATE_EMPTIES},one-shot-bufferize")
}

/// Rewrites the ops on tensors that bufferization does not know as ones that it does.
pub(crate) fn normalize(root: &mut Root<'_>) -> Result<(), Failed> {
    root.run_passes_on_each(|module| functions_with(module, |op| op.dialect_name() == TOSA), TOSA_TO_LINALG)?;
    root.edit(|module| own_ops(module).into_iter().for_each(rewrite_relayouts));
    let is_arithmetic =
        |op: Op<'_>| matches!(op.dialect(), Dialect::Arith | Dialect::Math) && op.operand_count() > 0;
    root.run_passes_on_each(|module| functions_with(module, is_arithmetic), ARITHMETIC_TO_LINALG)?;
    root.run_passes_on_each(
        |module| functions_with(module, |op| op.dialect() == Dialect::Affine),
        AFFINE_TO_SCF,
    )
}

/// Has each iteration of an unmapped `scf.forall` compute its part of a result where that belongs, and not in a
/// buffer of its own, for whose size a kernel might have no room.
pub(crate) fn compute_shared_outputs_in_place(root: &mut Root<'_>) -> Result<(), Failed> {
    root.run_passes_on_each(|module| functions_with(module, crate::nests::is_parallel), ELIMINATE_EMPTIES)
}

/// The functions in which an op on tensors passes a test.
fn functions_with(module: Op<'_>, test: impl Fn(Op<'_>) -> bool) -> Vec<Op<'_>> {
    let functions = module.body().ops().into_iter().filter(|op| op.is_function());
    functions.filter(|function| function.any(|op| test(op) && has_tensor(op))).collect()
}

/// Runs stock's bufferization on a module.
pub(crate) fn bufferize(root: &mut Root<'_>) -> Result<(), Failed> {
    let needs_copies = root.edit(|module| {
        let ops = own_ops(module);
        for generic in ops.iter().filter_map(|op| op.cast::<linalg::Generic>()) {
            keep_unwritten_elements(generic);
        }
        ops.into_iter().any(|op| op.regions().any(has_cycle) && op.any(has_tensor))
    });
    // Its analysis does not see that a loop of branches comes round again, and reuses buffers that are live.
    let caution = if needs_copies { "copy-before-write" } else { "" };
    root.run_passes(&format!("one-shot-bufferize{{{BUFFERIZE_OPTIONS} {caution}}}"))
}

/// Every cycle has a branch to its own block, or to one that is written earlier.
fn has_cycle(region: Region<'_>) -> bool {
    let blocks = region.blocks();
    let goes_back = |position: usize| {
        let successors = blocks[position].terminator().map(Op::successors).unwrap_or_default();
        successors.iter().any(|successor| blocks[..=position].contains(successor))
    };
    (0..blocks.len()).any(goes_back)
}

/// Stock assumes that an op which does not read a result's first value overwrites all of it, and so
/// does not copy it. Where the loops may miss elements, this makes the body read it.
fn keep_unwritten_elements(generic: linalg::Generic<'_>) {
    let op = generic.untyped();
    let Some(mut maps) = op.indexing_maps() else { return };
    let maps = maps.split_off(maps.len() - op.result_count());
    let Some(end) = op.body().terminator() else { return };
    let arguments = op.body().arguments();
    let first_values = &arguments[arguments.len() - maps.len()..];
    for (position, &first_value) in first_values.iter().enumerate() {
        if !first_value.is_used() && !is_permutation(&maps[position]) {
            let at = Builder::before(end);
            let always = at.int(at.context.int(1), 1);
            end.set_operand(position, at.select(always, end.operand(position), first_value));
        }
    }
}

/// Whether each loop is exactly one subscript.
fn is_permutation(map: &AffineMap<'_>) -> bool {
    let is_subscript = |counter| {
        map.results.iter().any(|result| matches!(result.node(), AffineNode::Dim(d) if d == counter))
    };
    map.results.len() == map.dimensions && (0..map.dimensions).all(is_subscript)
}
