//! Changes the types of host code in place.

use warpbound_ir::{Op, Type};
use warpbound_ops::{Typed, prelude::*};

/// Gives each value, function and global under `root` the type that `change` makes of its own.
pub fn retype<'a>(root: Op<'a>, change: &impl Fn(Type<'a>) -> Type<'a>) {
    for op in root.all() {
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
