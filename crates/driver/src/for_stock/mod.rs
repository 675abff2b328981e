//! Takes host code to the ops that stock's `--gpu-to-llvm` converts, so that no other pass need come between.
//!
//! That pass takes no loops, affine maps or linalg, no `gpu` memory spaces, and few forms of the `gpu`
//! dialect's own ops. No buffer moves between host and device here.

mod passes;
mod streams;
mod transfers;

use warpbound_ir::{Context, Failed, Op, Root};
use warpbound_ops::{Dialect, builtin, func, gpu, prelude::*};

/// Loads all that [`simplify_host_code`] may need. A pass must do so before any thread starts.
pub fn load_dialects(context: Context<'_>) {
    context.load(&[
        Dialect::Cf,
        Dialect::Gpu,
        Dialect::Llvm,
        Dialect::Math,
        Dialect::Memref,
        Dialect::Vector,
    ]);
    passes::load_dialects(context);
}

/// Does so for a lowered module. Code on tensors is left for whoever bufferizes it.
pub fn simplify_host_code(root: &mut Root<'_>) -> Result<(), Failed> {
    let has_tensors =
        |function: Op<'_>| function.any(|op| op.results().iter().any(|value| value.ty().is_tensor()));
    if root.edit(|module| {
        !module.is::<builtin::Module>() || functions_to_convert(module).into_iter().any(has_tensors)
    }) {
        return Ok(());
    }
    root.edit(|module| {
        // Stock knows no `#gpu.address_space`, and builds a wrong descriptor for a `gpu.alloc` in a numbered one.
        warpbound_host::drop_memory_spaces(module);
        warpbound_host::call_stock_runtime(module)?;
        for function in functions_to_convert(module) {
            warpbound_legalize::prepare_for_cpu(function)?;
            transfers::split_up(function);
            streams::give_each_op_one(function);
        }
        Ok::<_, Failed>(())
    })?;
    passes::run(root)
}

/// Whether a module is one that stock would finish for a GPU.
pub fn uses_gpu(module: Op<'_>) -> bool {
    warpbound_schedule::has_gpu_code(module) || module.any(|op| op.dialect() == Dialect::Gpu)
}

/// Each `func.func` with a body that is in no device module, also those of inner modules.
fn functions_to_convert(module: Op<'_>) -> Vec<Op<'_>> {
    let mut found = module.find_outermost(|op| op.is_function() || op.is::<gpu::Module>());
    found.retain(|op| op.is::<func::Func>() && op.is_defined_function());
    found
}
