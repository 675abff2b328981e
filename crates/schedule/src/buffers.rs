//! Gives every tensor a buffer. At a function's boundary, that is a row-major memref.

use crate::{
    boundary::{Boundaries, USERS_OWN},
    host::own_ops,
    stock, temporaries,
};
use warpbound_ir::{Failed, Op, Root};
use warpbound_ops::{memref, prelude::*};

/// Whether `op` makes a tensor, or takes one as a block's argument.
pub(crate) fn has_tensor(op: Op<'_>) -> bool {
    let arguments = op.blocks().flat_map(|block| block.arguments());
    op.results().into_iter().chain(arguments).any(|value| value.ty().is_tensor())
}

/// Runs `rewrite`, and replaces the tensors that it leaves in a module's own functions.
pub(crate) fn replace_tensors(root: &mut Root<'_>, rewrite: fn(Op<'_>)) -> Result<(), Failed> {
    if !root.edit(|module| own_ops(module).into_iter().any(has_tensor)) {
        root.edit(rewrite);
        return Ok(());
    }
    stock::normalize(root)?;
    let boundaries = root.edit(|module| {
        for allocation in module.find_all::<memref::Alloc>() {
            allocation.set_attr(USERS_OWN, module.context().unit());
        }
        rewrite(module);
        // A `tensor.empty` that only gave sizes would otherwise get a buffer.
        for function in module.body().ops().into_iter().filter(|op| op.is_function() && op.any(has_tensor)) {
            function.erase_dead_code();
        }
        Boundaries::declare(module)
    })?;
    stock::bufferize(root)?;
    root.edit(|module| {
        boundaries.make_results_fresh(module);
        temporaries::free_all(module, &boundaries);
        for allocation in module.find_all::<memref::Alloc>() {
            allocation.remove_attr(USERS_OWN);
        }
    });
    Ok(())
}
