//! Readies the parallel loops that use tensors for bufferization.
//!
//! Stock may write in place to a tensor from outside such a loop, such as a `tensor.empty` that each iteration
//! fills. That is right in sequence, and a race once the iterations run at once.

use super::is_parallel;
use warpbound_ir::{Builder, DYNAMIC, Op, Use, Value};
use warpbound_ops::{Dialect, OpKind, bufferization, prelude::*, tensor};

/// Gives each iteration its own copy of any tensor from outside that it may write to.
pub(crate) fn privatize_tensors(module: Op<'_>) {
    for parallel in module.find(is_parallel) {
        let users = parallel.find(|op| op != parallel).into_iter();
        let operands =
            users.flat_map(|user| (0..user.operand_count()).map(move |position| Use { user, position }));
        for operand in operands.filter(|&operand| operand.value().ty().is_tensor() && !only_reads(operand)) {
            let whole = viewed(operand.value());
            if !whole.is_defined_in(parallel) {
                privatize(operand, whole.produced_by::<tensor::Empty>().is_some());
            }
        }
    }
}

fn privatize(operand: Use<'_>, is_undefined: bool) {
    let shared = operand.value();
    let Some(ty) = shared.ty().tensor() else { return };
    let at = Builder::before(operand.user);
    operand.set(if is_undefined {
        let axes = (0..ty.shape.len()).filter(|&axis| ty.shape[axis] == DYNAMIC);
        let sizes: Vec<_> =
            axes.map(|axis| tensor::Dim::new(at, shared, at.index(axis as i64)).value()).collect();
        tensor::Empty::new(at, shared.ty(), &sizes).value()
    } else {
        bufferization::AllocTensor::new(at, shared.ty()).copy(shared).value()
    });
}

/// Whether the result of `op` has the buffer of its first operand.
fn is_view(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(
        op.kind(),
        TensorExtractSlice | TensorCast | TensorExpandShape | TensorCollapseShape | TensorReshape
    )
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
