//! The last steps, on flat LLVM code from either route.

use crate::{
    backend::Backend,
    emit::EXIT,
    exits,
    lanes::is_convergent,
    types::{GENERIC_SPACE, SHARED_SPACE},
};
use rustc_hash::FxHashSet;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{OpKind, Typed, llvm, prelude::*};

/// In bytes: enough for the widest access.
const DYNAMIC_SHARED_ALIGNMENT: i64 = 16;

/// Finishes the globals and functions of a module.
pub fn finish(device: Op<'_>, backend: &dyn Backend) {
    for op in device.body().ops() {
        match op.typed() {
            Typed::LlvmMlirGlobal(global) if is_dynamic_shared(global) => leave_to_driver(global),
            Typed::LlvmFunc(function) => finish_function(function, backend),
            _ => {}
        }
    }
    exits::keep_stores(device);
}

/// Whether a global is a name for dynamic shared memory.
pub fn is_dynamic_shared(global: llvm::MlirGlobal<'_>) -> bool {
    global.addr_space() == Some(SHARED_SPACE.into())
        && global.global_type().layout().is_some_and(|layout| layout.bytes == 0)
}

/// Stock defines the array, which then gets a byte of static memory and runs into its neighbours.
/// Only one that is declared starts after them all.
fn leave_to_driver(global: llvm::MlirGlobal<'_>) {
    global.remove_attr(llvm::MlirGlobal::VALUE);
    for block in global.initializer().blocks() {
        block.erase();
    }
    global.set_linkage(llvm::Linkage::External);
    global.set_alignment(global.alignment().unwrap_or(1).max(DYNAMIC_SHARED_ALIGNMENT));
}

fn finish_function(function: llvm::Func<'_>, backend: &dyn Backend) {
    let found = function.find(|op| {
        matches!(op.kind(), OpKind::LlvmCall | OpKind::LlvmCallIntrinsic | OpKind::LlvmAlloca)
            || is_convergent(op)
    });
    // Any call counts. LLVM drops the attribute from a caller whose callees turn out not to need it.
    if found.iter().any(|&op| op.is::<llvm::Call>() || is_convergent(op)) {
        function.set_convergent(true);
    }
    let mut exits = Vec::new();
    for op in found {
        match op.typed() {
            Typed::LlvmCall(call) if call.callee().is_none() => call.set_convergent(true),
            Typed::LlvmAlloca(alloca) => move_to_stack(alloca, backend.profile().stack_space),
            _ if op.has(EXIT) => exits.push(op),
            _ => {}
        }
    }
    if !exits.is_empty() {
        // Last first, since ending a block erases the exits that come later in it.
        for exit in exits.into_iter().rev() {
            end_block_at(exit, backend);
        }
        erase_unreachable_blocks(function);
    }
}

/// Stock's conversions allocate in the generic address space, even where the stack has its own.
fn move_to_stack(alloca: llvm::Alloca<'_>, stack_space: u32) {
    let pointer = alloca.res();
    let generic = pointer.ty();
    if stack_space == GENERIC_SPACE || generic.pointer_space() != Some(GENERIC_SPACE) {
        return;
    }
    let uses = pointer.uses();
    pointer.set_type(alloca.context().pointer(stack_space));
    let cast = llvm::Addrspacecast::new(Builder::after(*alloca), generic, pointer).value();
    for operand in uses {
        operand.set(cast);
    }
}

fn end_block_at(exit: Op<'_>, backend: &dyn Backend) {
    let Some(block) = exit.block() else { return };
    exit.remove_attr(EXIT);
    for later in block.ops().into_iter().rev().take_while(|&op| op != exit) {
        later.erase();
    }
    backend.terminate_at_exit(exit);
}

fn erase_unreachable_blocks(function: llvm::Func<'_>) {
    let reachable: FxHashSet<_> = function.body().blocks_in_flow_order().into_iter().collect();
    for block in function.body().blocks() {
        if !reachable.contains(&block) {
            block.erase();
        }
    }
}
