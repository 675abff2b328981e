//! Gives every tensor a buffer. At a function's boundary, that is a row-major memref.

use crate::{
    boundary::{Boundaries, USERS_OWN},
    copies::{privatize_tensors, separate_buffers},
    host::{array_work, own_ops},
    rewrites::rewrite_strided_copy,
    stock, temporaries,
};
use warpbound_ir::{Builder, Failed, Op, Root, Value};
use warpbound_ops::{arith, bufferization, func, memref, prelude::*, tensor};

/// Stock's bufferization takes time for each pair of a tensor's uses. This many cost little.
const FEW_READS: usize = 256;

/// Whether `op` makes a tensor, or takes one as a block's argument.
pub(crate) fn has_tensor(op: Op<'_>) -> bool {
    let arguments = op.blocks().flat_map(|block| block.arguments());
    op.results().into_iter().chain(arguments).any(|value| value.ty().is_tensor())
}

/// What becomes of the copies that bufferization makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Copies {
    /// Each is a `memref.copy`.
    Plain,
    /// Those with strides are linalg ops.
    Parallel,
}

/// Whether `op` is of a kind that bufferization makes, and that we treat otherwise than a user's.
fn is_like_ours(op: Op<'_>) -> bool {
    op.is::<memref::Alloc>() || op.is::<memref::Copy>()
}

/// Runs `rewrite`, and replaces the tensors that it leaves in a module's own functions.
pub(crate) fn replace_tensors(
    root: &mut Root<'_>,
    copies: Copies,
    rewrite: impl Fn(Op<'_>),
) -> Result<(), Failed> {
    if !root.edit(|module| own_ops(module).into_iter().any(has_tensor)) {
        return Ok(());
    }
    root.edit(|module| {
        module.find(is_like_ours).into_iter().for_each(|op| op.set_attr(USERS_OWN, module.context().unit()));
    });
    stock::normalize(root)?;
    let boundaries = root.edit(|module| {
        separate_buffers(module);
        rewrite(module);
        // A `tensor.empty` that only gave sizes would otherwise get a buffer.
        for function in module.body().ops().into_iter().filter(|op| op.is_function() && op.any(has_tensor)) {
            function.erase_dead_code();
        }
        Boundaries::declare(module)
    })?;
    root.edit(privatize_tensors);
    if copies == Copies::Parallel {
        root.edit(read_shared_inputs_as_buffers);
        stock::compute_shared_outputs_in_place(root)?;
    }
    stock::bufferize(root)?;
    root.edit(|module| {
        boundaries.make_results_fresh(module);
        temporaries::free_all(module, &boundaries);
        if copies == Copies::Parallel {
            let ours = array_work(module, |op| op.is::<memref::Copy>() && !op.has(USERS_OWN));
            ours.into_iter().for_each(rewrite_strided_copy);
        }
        module.find(is_like_ours).into_iter().for_each(|op| op.remove_attr(USERS_OWN));
    });
    Ok(())
}

/// Makes one use of all the reads of an argument or a constant that has very many. Nothing writes those tensors.
fn read_shared_inputs_as_buffers(module: Op<'_>) {
    for op in own_ops(module) {
        if op.is::<arith::Constant>() {
            read_as_buffer(Builder::after(op), op.result(0));
        } else if op.is::<func::Func>() && op.is_defined_function() {
            let start = Builder::at_start(op.body(), op.location());
            op.body().arguments().into_iter().for_each(|argument| read_as_buffer(start, argument));
        }
    }
}

fn read_as_buffer<'a>(at: Builder<'a>, input: Value<'a>) {
    let Some(ty) = input.ty().tensor() else { return };
    let reads: Vec<_> = input.users().into_iter().filter_map(Op::cast::<tensor::Extract>).collect();
    if reads.len() <= FEW_READS {
        return;
    }
    let buffer =
        bufferization::ToBuffer::new(at, ty.element.buffer(&ty.shape, None), input).read_only(true).value();
    for read in reads {
        read.replace_with(&[
            memref::Load::new(Builder::before(*read), ty.element, buffer, &read.indices()).value()
        ]);
    }
}
