//! To the host, memory of every space has a plain 64-bit address.

use warpbound_ir::{Op, Type};
use warpbound_ops::{Typed, gpu, prelude::*};

/// Moves every memref outside the device modules to the default space. Stock's conversion knows no
/// `#gpu.address_space`, and builds a wrong descriptor for a `gpu.alloc` in a numbered one.
pub fn drop_memory_spaces(module: Op<'_>) {
    let mut on_host = Vec::new();
    module.walk_while(&mut |op| {
        on_host.push(op);
        !op.is::<gpu::Module>()
    });
    for op in on_host {
        let arguments = op.blocks().flat_map(|block| block.arguments());
        for value in op.results().into_iter().chain(arguments) {
            value.set_type(without_spaces(value.ty()));
        }
        match op.typed() {
            Typed::FuncFunc(function) => function.set_function_type(without_spaces(function.function_type())),
            Typed::MemrefGlobal(global) => global.set_type(without_spaces(global.type_())),
            Typed::MemrefMemorySpaceCast(cast) => cast.replace_with(&[cast.source()]),
            _ => {}
        }
    }
}

fn without_spaces(ty: Type<'_>) -> Type<'_> {
    if let Some(signature) = ty.signature() {
        let inputs: Vec<_> = signature.inputs.into_iter().map(without_spaces).collect();
        let results: Vec<_> = signature.results.into_iter().map(without_spaces).collect();
        return ty.context().function(&inputs, &results);
    }
    match ty.memref() {
        Some(memref) if memref.memory_space.is_some() => memref.in_space(None),
        _ => ty,
    }
}
