//! What LLVM is told about the buffers of a kernel.
//!
//! From `llvm.noalias` on its parameters, LLVM keeps accumulators in registers, and loads what is only read
//! through NVIDIA's read-only path or by AMD's scalar loads.

use warpbound_analysis::{
    aliases::{Isolation, orders_memory},
    effects::Summaries,
    usage::Usage,
};
use warpbound_ir::{Attr, NamedAttr, Op, Value};
use warpbound_ops::{
    attrs::llvm::{NOALIAS, READONLY, WRITEONLY},
    func, gpu,
    kernels::{BodyArguments, set_parameter_attr},
    memref,
    prelude::*,
};

/// Marks a kernel's parameter as isolated, with what the kernel does to it.
pub fn mark_isolated<'a>(kernel: gpu::Func<'a>, parameter: usize, usage: Usage) {
    let marks = match usage {
        Usage { writes: false, .. } => &[NOALIAS, READONLY][..],
        Usage { reads: false, .. } => &[NOALIAS, WRITEONLY],
        _ => &[NOALIAS],
    };
    for &name in marks {
        set_parameter_attr(kernel, parameter, NamedAttr { name, value: kernel.context().unit() });
    }
}

/// Marks the parameters that a kernel's own code and attributes show to be isolated, however it is launched.
pub fn mark_parameters(device: Op<'_>) {
    let mut summaries = Summaries::default();
    for kernel in
        device.body().ops().into_iter().filter(|op| op.is_kernel()).filter_map(Op::cast::<gpu::Func>)
    {
        let isolation = Isolation::of(*kernel, &mut summaries);
        for parameter in BodyArguments::of_function(kernel).plain {
            if let Some(usage) = isolation.of_buffer(parameter).filter(|_| parameter.ty().memref().is_some())
            {
                mark_isolated(kernel, parameter.position(), usage);
            }
        }
    }
    erase_promises(device);
}

/// Removes each `memref.distinct_objects`. Stock would tell LLVM that the whole allocations are apart, which is
/// false for two views of one.
pub fn erase_promises(scope: Op<'_>) {
    for promise in scope.find(Op::is::<memref::DistinctObjects>) {
        promise.replace_with(&promise.operands());
    }
}

/// Takes `llvm.noalias` from the written parameters of functions that wait for other threads. LLVM takes it to
/// mean that no barrier concerns such memory, and moves accesses across.
pub fn keep_accesses_between_barriers(device: Op<'_>) {
    for function in device.body().ops().into_iter().filter(|op| op.is_defined_function()) {
        let Some(declared) = function.attr(func::Func::ARG_ATTRS).map(Attr::items) else { continue };
        if !function.any(orders_memory) {
            continue;
        }
        let context = function.context();
        let mut kept = Vec::new();
        for (marks, parameter) in declared.into_iter().zip(function.body().arguments()) {
            let mut entries = marks.entries();
            entries.retain(|entry| entry.name != NOALIAS || is_only_read(parameter, marks));
            kept.push(context.dictionary(&entries));
        }
        function.set_attr(func::Func::ARG_ATTRS, context.array(&kept));
    }
}

fn is_only_read<'a>(parameter: Value<'a>, marks: Attr<'a>) -> bool {
    marks.get(READONLY).is_some() || !Usage::of(parameter, |_| None).writes
}
