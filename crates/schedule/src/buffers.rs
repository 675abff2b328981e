//! Gives every tensor a buffer. At a function's boundary, that is a row-major memref.

use crate::{
    boundary::{Boundaries, USERS_OWN},
    copies::{privatize_tensors, separate_buffers},
    host::{array_work, own_ops},
    rewrites::rewrite_strided_copy,
    stock, temporaries,
};
use warpbound_ir::{Failed, Op, Root};
use warpbound_ops::{memref, prelude::*};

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
