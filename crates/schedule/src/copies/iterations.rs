//! Readies the loops whose iterations are independent, and that use tensors, for bufferization.
//!
//! Stock may write in place to a tensor from outside such a loop, such as a `tensor.empty` that each iteration
//! fills. That is a race once the iterations run at once. And it takes the body of an `scf.parallel`, or of a
//! linalg or tensor op, to run only once, so that even in sequence each iteration sees the earlier ones' writes.

use super::{is_view, pass_a_copy, tensor_operands};
use crate::nests::is_parallel;
use warpbound_ir::{Builder, DYNAMIC, Op, Use, Value};
use warpbound_ops::{Dialect, OpKind, prelude::*, tensor};

/// Gives each iteration its own copy of any tensor from outside that it may write to.
pub(crate) fn privatize_tensors(module: Op<'_>) {
    for repeating in module.find(has_independent_iterations) {
        let operands = repeating.find(|op| op != repeating).into_iter().flat_map(tensor_operands);
        for operand in operands.filter(|&operand| !only_reads(operand)) {
            match viewed(operand.value()) {
                whole if whole.is_defined_in(repeating) => {}
                whole if whole.produced_by::<tensor::Empty>().is_some() => pass_another_empty(operand),
                _ => pass_a_copy(operand),
            }
        }
    }
}

fn has_independent_iterations(op: Op<'_>) -> bool {
    matches!(op.dialect(), Dialect::Linalg | Dialect::Tensor)
        || op.kind() == OpKind::GpuLaunch
        || is_parallel(op)
}

fn pass_another_empty(operand: Use<'_>) {
    let shared = operand.value();
    let Some(ty) = shared.ty().tensor() else { return };
    let at = Builder::before(operand.user);
    let axes = (0..ty.shape.len()).filter(|&axis| ty.shape[axis] == DYNAMIC);
    let sizes: Vec<_> =
        axes.map(|axis| tensor::Dim::new(at, shared, at.index(axis as i64)).value()).collect();
    operand.set(tensor::Empty::new(at, shared.ty(), &sizes).value());
}

/// The tensor at the end of a chain of views.
fn viewed<'a>(tensor: Value<'a>) -> Value<'a> {
    let source = |view: &Value<'a>| Some(view.producer().filter(|&op| is_view(op))?.operand(0));
    std::iter::successors(Some(tensor), source).last().unwrap_or(tensor)
}

/// Whether a use is known not to write in place. That of a view is judged by the view's own uses.
fn only_reads(Use { user, position }: Use<'_>) -> bool {
    use OpKind::*;
    match user.kind() {
        TensorExtract | TensorDim | TensorRank | TensorPad | TensorConcat | TensorGather => true,
        VectorTransferRead | BufferizationAllocTensor => true,
        // A function leaves its arguments unchanged.
        FuncCall => true,
        TensorInsertSlice => position == 0,
        // Its destination is a shared output, which the loop is there to write.
        TensorParallelInsertSlice => true,
        // The last operands are the first values of the results.
        _ if user.dialect() == Dialect::Linalg => position + user.result_count() < user.operand_count(),
        _ => is_view(user),
    }
}
