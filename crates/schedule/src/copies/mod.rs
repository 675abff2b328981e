//! The copies that stock's bufferization does not know that it needs.
//!
//! Its analysis writes in place wherever it sees no conflict, and it sees only what each op's model tells it.
//! Where a model is wrong or silent, an explicit copy gives the tensor a buffer that nothing else has.

mod iterations;

pub(crate) use iterations::privatize_tensors;

use crate::host::own_ops;
use warpbound_ir::{Builder, Op, Use, Value};
use warpbound_ops::{OpKind, Typed, bufferization, prelude::*, scf};

/// The dialect has no views, since we only tell what takes a tensor from what gives one.
const GLOBALS: &str = "ml_program";

/// Makes the copies for the ops that a user wrote.
pub(crate) fn separate_buffers(module: Op<'_>) {
    let ops = own_ops(module);
    separate_globals(&ops);
    for op in ops {
        match op.typed() {
            Typed::ScfIndexSwitch(switch) => separate_cases(switch),
            Typed::BufferizationToBuffer(view) if view.read_only() => separate_view(view.tensor_use()),
            // Another tensor may have got its buffer. We free buffers ourselves.
            Typed::BufferizationDeallocTensor(_) => op.erase(),
            _ => {}
        }
    }
}

/// Stock takes a store to write the stored tensor and not to read it, and a load to be unaffected by later stores.
fn separate_globals(ops: &[Op<'_>]) {
    let accesses: Vec<_> = ops.iter().copied().filter(|op| op.dialect_name() == GLOBALS).collect();
    let stored: Vec<_> = accesses.iter().copied().flat_map(tensor_operands).collect();
    if stored.is_empty() {
        return;
    }
    for loaded in accesses.into_iter().flat_map(Op::results).filter(|result| result.ty().is_tensor()) {
        let (uses, Some(load)) = (loaded.uses(), loaded.producer()) else { continue };
        let copy = copy_of(Builder::after(load), loaded);
        uses.into_iter().for_each(|operand| operand.set(copy));
    }
    stored.into_iter().for_each(pass_a_copy);
}

/// Stock does not see that the result of a switch is the tensor that a case yields.
fn separate_cases(switch: scf::IndexSwitch<'_>) {
    let ends = switch.blocks().filter_map(|block| block.terminator());
    ends.flat_map(tensor_operands).for_each(pass_a_copy);
}

/// Stock does not see the reads of a memref, so it may overwrite the tensor that one shows.
fn separate_view(viewed: Use<'_>) {
    let tensor = viewed.value();
    let may_be_overwritten = tensor.uses().len() > 1 || tensor.producer().is_some_and(is_view);
    if may_be_overwritten {
        pass_a_copy(viewed);
    }
}

fn tensor_operands(user: Op<'_>) -> impl Iterator<Item = Use<'_>> {
    let operands = (0..user.operand_count()).map(move |position| Use { user, position });
    operands.filter(|operand| operand.value().ty().tensor().is_some())
}

fn pass_a_copy(operand: Use<'_>) {
    if operand.value().ty().tensor().is_some() {
        operand.set(copy_of(Builder::before(operand.user), operand.value()));
    }
}

fn copy_of<'a>(at: Builder<'a>, tensor: Value<'a>) -> Value<'a> {
    bufferization::AllocTensor::new(at, tensor.ty()).copy(tensor).value()
}

/// Whether the result of `op` has the buffer of its first operand.
fn is_view(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(
        op.kind(),
        TensorExtractSlice | TensorCast | TensorExpandShape | TensorCollapseShape | TensorReshape
    )
}
