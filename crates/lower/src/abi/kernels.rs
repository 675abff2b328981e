//! Turns a kernel into an `llvm.func`.

use super::{
    body::move_body,
    buffers::{Buffer, PRIVATE_ALIGNMENT, SharedBuffers},
    convention::Convention,
};
use std::cmp::Reverse;
use warpbound_bounds::{SHARED_OFFSETS, overlaid_offsets};
use warpbound_indices::Field;
use warpbound_ir::{Attr, Builder, Diagnostic, NamedAttr, Type, Value};
use warpbound_ops::{
    attrs, gpu,
    kernels::{BodyArguments, SHARED_ALIGNMENT},
    llvm,
    prelude::*,
};

/// How the names of the attributes of parameters that LLVM understands start.
const LLVM_ATTR_PREFIX: &str = "llvm.";

/// Replaces a kernel, and gives storage to the buffers that it declares.
pub fn lower_kernel<'a>(
    kernel: gpu::Func<'a>,
    convention: Convention,
    shared_buffers: &mut SharedBuffers<'a>,
) -> Result<(), Diagnostic<'a>> {
    let arguments = BodyArguments::of_function(kernel);
    let mut parameter_types = Vec::new();
    for argument in &arguments.plain {
        parameter_types.push(convention.parameter_types(argument.ty(), argument.location())?);
    }
    let function = declare(kernel, &parameter_types);

    let prologue = move_body(*kernel, function, &parameter_types);
    let shared = used_shared_buffers(kernel, &arguments.shared)?;
    if let Some(offsets) = overlaid_offsets(*kernel, arguments.shared.len()) {
        let offset_of = |buffer: &Buffer<'a>| offsets[buffer.memref.position() - arguments.plain.len()];
        shared_buffers.define_overlaid(shared, offset_of, function, prologue.builder(), convention)?;
    } else {
        for buffer in shared {
            shared_buffers.define(buffer, function, prologue.builder(), convention)?;
        }
    }
    let recorded = kernel.ints(PRIVATE_ALIGNMENT).unwrap_or_default();
    for (position, &memref) in arguments.private.iter().enumerate() {
        let declared = declared_alignment(kernel.private_attrib_attrs(), position);
        let asked = declared.max(recorded.get(position).copied());
        Buffer::private(memref, asked)?.put_on_stack(prologue.builder(), convention)?;
    }
    prologue.close();

    lower_returns(function);
    kernel.erase();
    Ok(())
}

/// Creates the `llvm.func`, without a body.
fn declare<'a>(kernel: gpu::Func<'a>, parameter_types: &[Vec<Type<'a>>]) -> llvm::Func<'a> {
    let ty = kernel.context().llvm_function(&parameter_types.concat(), None);
    let mut kept = kernel.discardable_attrs();
    kept.retain(|attr| {
        !matches!(
            attr.name,
            attrs::gpu::WORKGROUP_ATTRIBUTIONS | SHARED_ALIGNMENT | SHARED_OFFSETS | PRIVATE_ALIGNMENT
        )
    });
    // The kernel's discardable attributes come later, so they win over the sizes that it declares.
    llvm::Func::new(Builder::before(*kernel), kernel.symbol_name().unwrap_or_default(), ty)
        .attrs(known_sizes(kernel))
        .attrs(kept)
        .arg_attrs(kernel.arg_attrs().map(|declared| parameter_attrs(kernel, declared, parameter_types)))
        .build()
}

/// The sizes that a kernel declares, under the names that they have on other functions.
fn known_sizes(kernel: gpu::Func<'_>) -> impl Iterator<Item = NamedAttr<'_>> {
    let renamed = |own, name| Some(NamedAttr { name, value: kernel.attr(own)? });
    let sizes = [
        renamed(gpu::Func::KNOWN_BLOCK_SIZE, attrs::gpu::KNOWN_BLOCK_SIZE),
        renamed(gpu::Func::KNOWN_GRID_SIZE, attrs::gpu::KNOWN_GRID_SIZE),
        renamed(gpu::Func::KNOWN_CLUSTER_SIZE, attrs::gpu::KNOWN_CLUSTER_SIZE),
    ];
    sizes.into_iter().flatten()
}

/// The attributes of each parameter, from those that are `declared` for each argument.
fn parameter_attrs<'a>(
    kernel: gpu::Func<'a>,
    declared: Attr<'a>,
    parameter_types: &[Vec<Type<'a>>],
) -> Attr<'a> {
    let context = kernel.context();
    let mut all = Vec::new();
    for (of_argument, types) in declared.items().into_iter().zip(parameter_types) {
        let mut entries = of_argument.entries();
        entries.retain(|entry| entry.name.starts_with(LLVM_ATTR_PREFIX));
        // A memref's attributes describe the pointer that accesses use.
        let is_unpacked = types.len() > 1;
        let described = if is_unpacked { Field::ALIGNED_PARAMETER } else { 0 };
        for parameter in 0..types.len() {
            all.push(context.dictionary(if parameter == described { &entries } else { &[] }));
        }
    }
    context.array(&all)
}

/// Those of the `shared` buffers of a kernel that it uses. The most aligned comes first,
/// so that no padding is needed between them.
pub fn used_shared_buffers<'a>(
    kernel: gpu::Func<'a>,
    shared: &[Value<'a>],
) -> Result<Vec<Buffer<'a>>, Diagnostic<'a>> {
    let recorded = kernel.ints(SHARED_ALIGNMENT).unwrap_or_default();
    let mut buffers = Vec::new();
    for (position, &memref) in shared.iter().enumerate() {
        if memref.is_used() {
            let declared = declared_alignment(kernel.workgroup_attrib_attrs(), position);
            buffers.push(Buffer::shared(memref, declared.max(recorded.get(position).copied()))?);
        }
    }
    buffers.sort_by_key(|buffer| Reverse(buffer.alignment));
    Ok(buffers)
}

/// The alignment of one buffer, from the list of the attributes of each.
fn declared_alignment(list: Option<Attr<'_>>, position: usize) -> Option<i64> {
    list?.items().get(position)?.get(attrs::llvm::ALIGN)?.int()
}

fn lower_returns(function: llvm::Func<'_>) {
    for block in function.body().blocks() {
        if let Some(end) = block.terminator()
            && end.is::<gpu::Return>()
        {
            llvm::Return::new(Builder::before(end)).build();
            end.erase();
        }
    }
}
