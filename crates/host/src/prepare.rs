//! Brings host code into the form that placing starts from.

use crate::{
    asynchronous,
    empty_nests::skip_if_empty,
    overwrites,
    requests::{Request, Requests, erase_unused_declarations},
    sites::{hoist_globals, host_functions, is_site},
    tensor_maps::withdraw_stock_calls,
};
use warpbound_analysis::effects::Summaries;
use warpbound_ir::{Context, Failed, Op, Root};
use warpbound_ops::{Dialect, OpKind, builtin, func, memref, prelude::*};

/// Makes an allocation, a copy and a free of each `memref.realloc`.
const EXPAND_REALLOCATIONS: &str = "expand-realloc";

/// Makes plain ops of each `bufferization.clone` and `dealloc`, which stock's deallocation passes leave.
const EXPAND_OWNERSHIP: &str = "convert-bufferization-to-memref";

/// How the functions of stock's runtime begin that give the device's name for registered memory.
const DEVICE_VIEW_PREFIX: &str = "mgpuMemGetDeviceMemRef";

/// Loads all that placing may need. A pass must do so before any thread starts.
pub fn load_dialects(context: Context<'_>) {
    context.load(&[Dialect::Arith, Dialect::Func, Dialect::Gpu, Dialect::Memref, Dialect::Scf]);
}

/// The first step of placing, which tells the most before a module's loops are mapped.
pub fn prepare(root: &mut Root<'_>) -> Result<(), Failed> {
    root.edit(|module| {
        if !module.is::<builtin::Module>() {
            return Err(module
                .error("buffers can only be placed when the pass runs on their builtin.module")
                .emit());
        }
        load_dialects(module.context());
        simplify(module)
    })?;
    if root.edit(|module| host_functions(module).into_iter().any(|function| function.any(manages_ownership)))
    {
        root.run_passes(EXPAND_OWNERSHIP)?;
    }
    root.run_passes_on_each(reallocating_functions, EXPAND_REALLOCATIONS)?;
    root.edit(|module| {
        let functions = host_functions(module);
        functions.iter().copied().for_each(withdraw_requests);
        erase_unused_declarations(module);

        let mut requests = Requests::new(module);
        let mut summaries = Summaries::default();
        for site in functions.into_iter().flat_map(|function| function.find_outermost(is_site)) {
            hoist_globals(site);
            skip_if_empty(site);
            overwrites::mark(site, &mut summaries, &mut requests);
        }
    });
    Ok(())
}

/// Replaces what programs for `mlir-runner` use, and one stream makes needless.
pub fn simplify(module: Op<'_>) -> Result<(), Failed> {
    asynchronous::run_in_order(module)?;
    withdraw_stock_calls(module);
    let is_device_view = |op: &Op<'_>| {
        let has_the_name = op.symbol_name().is_some_and(|name| name.starts_with(DEVICE_VIEW_PREFIX));
        has_the_name && !op.is_defined_function()
    };
    for declaration in module.body().ops().into_iter().filter(is_device_view) {
        for call in module.find_all::<func::Call>() {
            // Each launch asks for the device's name by itself.
            if Some(call.callee()) == declaration.symbol_name()
                && let ([buffer], [view]) = (&call.operands()[..], &call.results()[..])
                && buffer.ty() == view.ty()
            {
                call.replace_with(&[*buffer]);
            }
        }
    }
    Ok(())
}

fn manages_ownership(op: Op<'_>) -> bool {
    matches!(op.kind(), OpKind::BufferizationClone | OpKind::BufferizationDealloc)
}

/// Those whose own code does so. The mapper has its way with what a site reallocates.
fn reallocating_functions(module: Op<'_>) -> Vec<Op<'_>> {
    let reallocates = |function: &Op<'_>| {
        let found = function.find_outermost(|op| is_site(op) || op.is::<memref::Realloc>());
        !found.into_iter().all(is_site)
    };
    host_functions(module).into_iter().filter(reallocates).collect()
}

/// Placed code may have been edited, so it is placed anew. What frees its buffers stays.
fn withdraw_requests(function: Op<'_>) {
    for op in function.find(|op| !matches!(Request::of(op), None | Some(Request::Retain | Request::Release)))
    {
        for result in op.results() {
            result.replace_with(op.operand(0));
        }
        op.erase();
    }
}
