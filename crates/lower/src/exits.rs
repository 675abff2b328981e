//! Keeps the stores that a thread makes before it ends.
//!
//! LLVM does not know that memory outlives an `exit`. It drops a store that every other path
//! overwrites, unless something on the way to the exit may read it.

use warpbound_ir::{Builder, Op};
use warpbound_ops::{
    attrs, llvm,
    meaning::{meaning, meaning_of_intrinsic},
    prelude::*,
};

/// Whether `op` ends the thread, as an op, a call of an intrinsic or a call of its declaration.
fn is_exit(op: Op<'_>) -> bool {
    let callee = op.cast::<llvm::Call>().and_then(|call| call.callee());
    callee.map_or_else(|| meaning(op), meaning_of_intrinsic).ends_thread
}

/// Makes each exit of a module of flat LLVM code seem to read all memory.
pub fn keep_stores(device: Op<'_>) {
    let exits = device.find(is_exit);
    if exits.is_empty() {
        return;
    }
    for exit in exits {
        // This gives no instruction.
        llvm::InlineAsm::new(Builder::before(exit), &[], "", "~{memory}").has_side_effects(true).build();
    }
    for function in device.body().ops().into_iter().filter_map(Op::cast::<llvm::Func>) {
        if function.any(|op| is_exit(op) || op.is::<llvm::Call>()) {
            allow_aliases(function);
        }
    }
}

/// Even assembly is taken not to read through a `noalias` parameter.
fn allow_aliases(function: llvm::Func<'_>) {
    let Some(parameters) = function.arg_attrs() else { return };
    let context = function.context();
    let mut kept = Vec::new();
    for attrs in parameters.items() {
        let mut entries = attrs.entries();
        entries.retain(|entry| entry.name != attrs::llvm::NOALIAS);
        kept.push(context.dictionary(&entries));
    }
    function.set_arg_attrs(context.array(&kept));
}
