//! Changes the types of host code in place.

use warpbound_ir::{Op, Type};
use warpbound_ops::{Typed, gpu, memref, prelude::*};

/// Moves every memref to the default space: to the host, all memory has plain 64-bit addresses.
pub fn drop_memory_spaces(root: Op<'_>) {
    retype(root, &without_space);
    for cast in host_ops(root).into_iter().filter_map(Op::cast::<memref::MemorySpaceCast>) {
        cast.replace_with(&[cast.source()]);
    }
}

fn without_space(ty: Type<'_>) -> Type<'_> {
    match ty.memref() {
        Some(memref) if memref.memory_space.is_some() => memref.in_space(None),
        Some(_) => ty,
        None => ty.unranked_element().map_or(ty, Type::unranked_buffer),
    }
}

/// Gives each value, function and global of host code the type that `change` makes of its own.
pub fn retype<'a>(root: Op<'a>, change: &impl Fn(Type<'a>) -> Type<'a>) {
    for op in host_ops(root) {
        let arguments = op.blocks().flat_map(|block| block.arguments());
        for value in op.results().into_iter().chain(arguments) {
            value.set_type(changed(value.ty(), change));
        }
        match op.typed() {
            Typed::FuncFunc(function) => {
                function.set_function_type(changed(function.function_type(), change))
            }
            Typed::AsyncFunc(function) => {
                function.set_function_type(changed(function.function_type(), change))
            }
            Typed::MemrefGlobal(global) => global.set_type(changed(global.type_(), change)),
            _ => {}
        }
    }
}

fn changed<'a>(ty: Type<'a>, change: &impl Fn(Type<'a>) -> Type<'a>) -> Type<'a> {
    let Some(signature) = ty.signature() else { return change(ty) };
    let each = |types: Vec<Type<'a>>| -> Vec<_> { types.into_iter().map(|ty| changed(ty, change)).collect() };
    ty.context().function(&each(signature.inputs), &each(signature.results))
}

fn host_ops(root: Op<'_>) -> Vec<Op<'_>> {
    let mut ops = Vec::new();
    root.walk_while(&mut |op| {
        ops.push(op);
        !op.is::<gpu::Module>()
    });
    ops
}
