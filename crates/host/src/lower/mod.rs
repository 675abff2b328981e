//! Lowers host code to the LLVM dialect.
//!
//! Allocations, copies, requests and launches become calls of the runtime. All of them happen in order
//! on one stream, so tokens mean nothing. Stock's passes lower the rest.

mod descriptor;
mod launches;
mod memory;
mod native;
mod one_memory;
mod processor;
mod services;
mod stock;
mod tensor_maps;

pub use launches::Kernel;

use crate::{
    asynchronous::token,
    prepare::simplify,
    requests::{Request, erase_unused_declarations},
    retype::retype,
};
use launches::Launches;
use services::Services;
use warpbound_ir::{Builder, Diagnostic, Failed, Op, Root, Type};
use warpbound_ops::{Dialect, Typed, attrs, func, prelude::*};
use warpbound_runtime::Service;

type Lowered<'a> = Result<(), Diagnostic<'a>>;

/// What runs the lowered code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// The simulator, which checks each access and knows where it is in the source.
    Simulated,
    /// A CPU. Failed assertions are reported through the runtime, and other code is called only
    /// when the device is idle.
    Native,
}

/// Leaves only host code, in the LLVM dialect. A launch names its kernel by an index in `kernels`.
pub fn lower(root: &mut Root<'_>, kernels: &[Kernel], processor: Processor) -> Result<(), Failed> {
    root.edit(|root| {
        fit_to_host(root)?;
        let mut services = Services::new(root)?;
        let mut launches = Launches::new(root, kernels);
        if processor == Processor::Native {
            native::add_checks(root, &mut services);
        }
        tensor_maps::create_by_runtime(root, &mut services)?;
        memory::allocate_by_runtime(root, &mut services)?;
        replace_all(root, |op| call_the_runtime(op, &mut services, &mut launches))
    })?;
    stock::lower_to_llvm(root)
}

/// [`lower`] for code that launches nothing. All its buffers are ordinary ones, which stock's passes
/// allocate and copy.
pub fn lower_in_one_memory(root: &mut Root<'_>) -> Result<(), Failed> {
    root.edit(|root| {
        fit_to_host(root)?;
        replace_all(root, one_memory::replace)
    })?;
    stock::lower_to_llvm(root)
}

fn fit_to_host(root: Op<'_>) -> Result<(), Failed> {
    root.context().load(&[Dialect::Arith, Dialect::Func, Dialect::Llvm, Dialect::Memref, Dialect::Scf]);
    keep_host_code(root);
    refuse_tensors(root)?;
    simplify(root)?;
    processor::drop_unreachable_blocks(root);
    processor::inline_loops_of_rank_zero(root);
    crate::drop_memory_spaces(root);
    processor::replace_atomics(root);
    Ok(())
}

/// Erases device code and transform scripts, which are in modules and ops of their own.
fn keep_host_code(root: Op<'_>) {
    for op in root.body().ops() {
        // The ops that other dialects add to `transform` have no kind, so ask by name.
        if op.is_module() || op.dialect_name() == Dialect::Transform.name() {
            op.erase();
        } else if op.is_defined_function() {
            // Only a wrapper that begins a call of the runtime can enter this code.
            op.remove_attr(attrs::llvm::EMIT_C_INTERFACE);
        }
    }
    root.remove_attr(attrs::gpu::CONTAINER_MODULE);
    root.remove_attr(attrs::transform::WITH_NAMED_SEQUENCE);
}

fn refuse_tensors(root: Op<'_>) -> Result<(), Failed> {
    let on_tensors = root.find(|op| op.results().iter().any(|result| result.ty().is_tensor()));
    match on_tensors.first() {
        Some(op) => Err(op.error("code on tensors cannot be run; bufferize it first").emit()),
        None => Ok(()),
    }
}

/// Leaves no request, and no op of the `gpu` dialect. Just before each, `replace` does all that it
/// does but give a token.
fn replace_all<'a>(root: Op<'a>, mut replace: impl FnMut(Op<'a>) -> Lowered<'a>) -> Result<(), Failed> {
    let ops = root.find(|op| op.dialect() == Dialect::Gpu || Request::of(op).is_some());
    let mut has_tokens = root.body().ops().into_iter().any(takes_token);
    for op in ops {
        replace(op)?;
        for result in op.results().into_iter().filter(|result| result.is_used()) {
            result.replace_with(token(Builder::before(op)));
            has_tokens = true;
        }
        op.erase();
    }
    if has_tokens {
        retype(root, &|ty| if is_token(ty) { ty.context().int(1) } else { ty });
    }
    erase_unused_declarations(root);
    Ok(())
}

fn takes_token(op: Op<'_>) -> bool {
    let signature = op.cast::<func::Func>().and_then(|function| function.function_type().signature());
    signature.is_some_and(|signature| signature.inputs.into_iter().any(is_token))
}

fn is_token(ty: Type<'_>) -> bool {
    ty.dialect_name() == Dialect::Gpu.name() && ty == ty.context().parse_type("!gpu.async.token")
}

fn call_the_runtime<'a>(
    op: Op<'a>,
    services: &mut Services<'a>,
    launches: &mut Launches<'a, '_>,
) -> Lowered<'a> {
    match op.typed() {
        Typed::GpuAlloc(alloc) => memory::allocate_on_device(alloc, services),
        Typed::GpuDealloc(free) => memory::pass_allocation(op, free.memref(), Service::Free, services),
        Typed::GpuMemcpy(copy) => memory::copy(copy, services),
        Typed::GpuMemset(fill) => memory::fill(fill, services),
        Typed::GpuHostRegister(_) => memory::pass_bytes(op, Service::Register, services),
        Typed::GpuHostUnregister(_) => memory::pass_bytes(op, Service::Unregister, services),
        Typed::GpuSetDefaultDevice(choice) => {
            let at = Builder::before(op);
            services.call(at, Service::SetDevice, &[descriptor::word_of(at, choice.dev_index())]);
            Ok(())
        }
        Typed::GpuLaunchFunc(launch) => launches.call(launch),
        Typed::GpuWait(_) => Ok(()),
        _ => match Request::of(op) {
            Some(request) => memory::serve(op, request, services),
            None => Err(not_for_host(op)),
        },
    }
}

fn not_for_host(op: Op<'_>) -> Diagnostic<'_> {
    op.error(format!("'{}' cannot be run in host code", op.name()))
}
