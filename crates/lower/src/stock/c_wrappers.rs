//! Stock's conversions wrap every function for C, which would give private ones outside callers and
//! send calls of declared ones to another symbol.

use warpbound_ir::{Op, Symbols};
use warpbound_ops::{attrs::llvm::EMIT_C_INTERFACE, func, llvm, prelude::*};

/// On a function that did not ask for a C wrapper. Stock copies it to the wrapper.
const UNWRAPPED: &str = "wb.unwrapped";

/// A wrapper's name is this and the name of its function.
const WRAPPER_PREFIX: &str = "_mlir_ciface_";

/// Notes which functions did not ask for a wrapper.
pub fn mark_unwanted(device: Op<'_>) {
    for op in device.body().ops() {
        if op.is::<func::Func>() && !op.has(EMIT_C_INTERFACE) {
            op.set_attr(UNWRAPPED, device.context().unit());
        }
    }
}

/// Removes the wrappers that those functions got.
pub fn remove_unwanted(device: Op<'_>) {
    let symbols = Symbols::of(device);
    for op in device.body().ops() {
        if !op.has(UNWRAPPED) {
            continue;
        }
        op.remove_attr(UNWRAPPED);
        op.remove_attr(EMIT_C_INTERFACE);
        let wrapped_name = op.symbol_name().and_then(|name| name.strip_prefix(WRAPPER_PREFIX));
        let Some(wrapped) = wrapped_name.and_then(|name| symbols.get(name)) else { continue };
        // For a declaration, stock declares the wrapper, and gives the function a body that calls it.
        if !op.is_defined_function() {
            turn_into_declaration(wrapped);
        }
        op.erase();
    }
}

fn turn_into_declaration(function: Op<'_>) {
    for block in function.blocks() {
        block.erase();
    }
    function.set_attr(llvm::Func::LINKAGE, llvm::Linkage::External.to_attr(function.context()));
}
