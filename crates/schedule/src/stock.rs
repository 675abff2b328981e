//! Steers stock's bufferization around what it cannot do, or does wrongly.

use crate::{
    buffers::has_tensor,
    host::own_ops,
    rewrites::{rewrite_relayouts, tensor_type},
};
use warpbound_ir::{
    AffineMap, AffineNode, Builder, DYNAMIC, Diagnostic, Failed, Op, Region, Root, Value, report,
};
use warpbound_ops::{Dialect, OpKind, Typed, bufferization, linalg, prelude::*, tensor};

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
    root.edit(|module| {
        let ops = own_ops(module);
        report(ops.iter().copied().filter_map(refusal))?;
        ops.into_iter().for_each(rewrite_relayouts);
        Ok::<_, Failed>(())
    })?;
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

/// The error for an op that has no loops, and that no pass of stock's takes apart.
fn refusal(op: Op<'_>) -> Option<Diagnostic<'_>> {
    use OpKind::*;
    let is_winograd = matches!(
        op.kind(),
        LinalgWinogradFilterTransform | LinalgWinogradInputTransform | LinalgWinogradOutputTransform
    );
    let message = "a Winograd transform cannot be offloaded: keep the convolution, or use \
        transform.structured.decompose_winograd_op";
    is_winograd.then(|| op.error(message))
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
            separate_outputs(generic);
        }
        ops.iter().copied().for_each(reset_idle_strides);
        ops.iter().filter_map(|op| op.cast::<tensor::ExtractSlice>()).for_each(drop_dimensions_apart);
        ops.iter().copied().filter(|&op| trips_over_empty_part(op)).for_each(hide_sizes);
        ops.into_iter().any(|op| op.regions().any(has_cycle) && op.any(has_tensor))
    });
    // Its analysis does not see that a loop of branches comes round again, and reuses buffers that are live.
    let caution = if needs_copies { "copy-before-write" } else { "" };
    root.run_passes(&format!("one-shot-bufferize{{{BUFFERIZE_OPTIONS} {caution}}}"))
}

/// A slice never steps along a dimension of size 1. With another stride there, stock's bufferization and its
/// verifier may disagree on which of several such dimensions are dropped.
fn reset_idle_strides(op: Op<'_>) {
    let reset = |sizes: Vec<i64>, strides: Vec<i64>| -> Vec<i64> {
        sizes
            .into_iter()
            .zip(strides)
            .map(|(size, stride)| if size == 1 && stride != DYNAMIC { 1 } else { stride })
            .collect()
    };
    match op.typed() {
        Typed::TensorExtractSlice(slice) => {
            slice.set_static_strides(&reset(slice.static_sizes(), slice.static_strides()))
        }
        Typed::TensorInsertSlice(slice) => {
            slice.set_static_strides(&reset(slice.static_sizes(), slice.static_strides()))
        }
        _ => {}
    }
}

/// Where a slice keeps some dimensions of size 1 and drops others, stock tells them apart by their strides. That
/// fails if the slice has steps, and folding a run-time size of it then reads memory that was never set. So such a
/// slice keeps all its dimensions, and a copy of it is collapsed.
fn drop_dimensions_apart(slice: tensor::ExtractSlice<'_>) {
    let result = slice.result();
    let Some(ty) = result.ty().tensor() else { return };
    let sizes = slice.static_sizes();
    let has_steps = slice.static_strides().iter().any(|&step| step != 1);
    let is_ambiguous = ty.shape.len() < sizes.len() && ty.shape.contains(&1);
    if !(has_steps && is_ambiguous && ty.shape.contains(&DYNAMIC)) {
        return;
    }

    // A dropped dimension goes with the kept one before it, or with the first.
    let context = slice.context();
    let mut groups = vec![Vec::new(); ty.shape.len()];
    let mut kept = 0;
    for (dimension, size) in sizes.iter().enumerate() {
        kept += usize::from(ty.shape.get(kept) == Some(size));
        groups[kept.saturating_sub(1)].push(context.i64(dimension as i64));
    }
    let groups: Vec<_> = groups.iter().map(|group| context.array(group)).collect();

    let (uses, reduced_type) = (result.uses(), result.ty());
    result.set_type(tensor_type(&sizes, ty.element));
    let at = Builder::after(*slice);
    let copy = bufferization::AllocTensor::new(at, result.ty()).copy(result).value();
    let at = Builder::after(copy.producer().unwrap_or(*slice));
    let collapsed = tensor::CollapseShape::new(at, reduced_type, copy, context.array(&groups)).value();
    uses.into_iter().for_each(|found| found.set(collapsed));
}

/// Whether stock's verifier may refuse what its bufferization makes of an op, because of a size of zero. A pad
/// or a concatenation gets an empty view at the end of a known size, and a collapse finds that `? * 0` is known.
fn trips_over_empty_part(op: Op<'_>) -> bool {
    let shape = |value: Value<'_>| value.ty().tensor().map(|ty| ty.shape).unwrap_or_default();
    match op.kind() {
        OpKind::TensorPad | OpKind::TensorConcat => {
            let may_be_zero = |(own, whole): (i64, i64)| own == 0 || (own == DYNAMIC && whole != DYNAMIC);
            op.operands()
                .into_iter()
                .any(|part| shape(part).into_iter().zip(shape(op.result(0))).any(may_be_zero))
        }
        OpKind::TensorCollapseShape => [0, DYNAMIC].iter().all(|size| shape(op.operand(0)).contains(size)),
        _ => false,
    }
}

/// Makes the sizes of an op's tensors unknown to it.
fn hide_sizes<'a>(op: Op<'a>) {
    let unknown = |value: Value<'a>| {
        value.ty().tensor().map(|ty| tensor_type(&vec![DYNAMIC; ty.shape.len()], ty.element))
    };
    for (position, operand) in op.operands().into_iter().enumerate() {
        if let Some(ty) = unknown(operand) {
            op.set_operand(position, tensor::Cast::new(Builder::before(op), ty, operand).value());
        }
    }
    let result = op.result(0);
    cast_after(op, result);
    result.set_type(unknown(result).unwrap_or(result.ty()));
}

/// Makes the users of a result use a cast of it to the same type.
fn cast_after<'a>(op: Op<'a>, result: Value<'a>) {
    let uses = result.uses();
    let cast = tensor::Cast::new(Builder::after(op), result.ty(), result).value();
    uses.into_iter().for_each(|found| found.set(cast));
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
/// does not copy it. Where the loops may miss elements, this makes the body read it. Stock also takes the
/// result's run-time sizes from the loops, unless a cast hides where it comes from.
fn keep_unwritten_elements(generic: linalg::Generic<'_>) {
    let op = generic.untyped();
    let Some(mut maps) = op.indexing_maps() else { return };
    let maps = maps.split_off(maps.len() - op.result_count());
    let Some(end) = op.body().terminator() else { return };
    let arguments = op.body().arguments();
    let first_values = &arguments[arguments.len() - maps.len()..];
    for (position, &first_value) in first_values.iter().enumerate() {
        if !maps[position].results.iter().all(|subscript| matches!(subscript.node(), AffineNode::Dim(_))) {
            cast_after(op, op.result(position));
        }
        if !first_value.is_used() && !is_permutation(&maps[position]) {
            let at = Builder::before(end);
            let always = at.int(at.context.int(1), 1);
            end.set_operand(position, at.select(always, end.operand(position), first_value));
        }
    }
}

/// Stock may give two results one buffer if they start from one tensor.
fn separate_outputs(generic: linalg::Generic<'_>) {
    let outputs = generic.outputs();
    for (position, operand) in generic.outputs_uses().into_iter().enumerate() {
        let output = operand.value();
        if output.ty().is_tensor() && outputs[..position].contains(&output) {
            operand.set(
                bufferization::AllocTensor::new(Builder::before(*generic), output.ty()).copy(output).value(),
            );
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
