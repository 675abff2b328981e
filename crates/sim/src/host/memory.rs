//! Fits memrefs to the host, which has one memory and one thread.

use warpbound_ir::{Builder, Op, Type, Value};
use warpbound_ops::{OpKind, Typed, arith::AtomicRMWKind, memref, prelude::*};

/// Moves every memref to the default space.
pub fn drop_memory_spaces(root: Op<'_>) {
    for op in root.all() {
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

/// Makes a load and a store of each atomic update that stock cannot lower.
pub fn replace_atomics(root: Op<'_>) {
    for op in root.all() {
        match op.typed() {
            Typed::MemrefGenericAtomicRmw(update) => {
                replace_update(op, update.memref(), &update.indices(), |at, old| {
                    at.inline(op.body(), &[old])
                });
            }
            Typed::MemrefAtomicRmw(update) => {
                let multiply = match update.kind() {
                    AtomicRMWKind::Mulf => OpKind::ArithMulf,
                    AtomicRMWKind::Muli => OpKind::ArithMuli,
                    _ => continue,
                };
                replace_update(op, update.memref(), &update.indices(), |at, old| {
                    at.binary(multiply, old, update.value())
                });
            }
            _ => {}
        }
    }
}

/// `compute` makes the value to store from the one that was there.
fn replace_update<'a>(
    update: Op<'a>,
    buffer: Value<'a>,
    indices: &[Value<'a>],
    compute: impl FnOnce(Builder<'a>, Value<'a>) -> Value<'a>,
) {
    let at = Builder::before(update);
    let old = memref::Load::new(at, update.result(0).ty(), buffer, indices).value();
    let updated = compute(at, old);
    memref::Store::new(at, updated, buffer, indices).build();
    update.replace_with(&[old]);
}
