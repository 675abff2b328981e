//! Skips a few of LLVM's optional passes, each on the functions where its time is quadratic, or wasted.

use super::has_many_addresses;
use crate::{Module, Symbol, code::Instruction};
use llvm_sys::{core::*, prelude::*};
use std::{ffi::c_void, slice};

/// The most instructions among which strength reduction may search.
const MOST_INSTRUCTIONS: usize = 16384;

/// The most basic blocks of a function whose loops are unrolled.
const MOST_BLOCKS: usize = 1024;

/// Whether a pass, by its name in `opt` or `llc`, would take too long on a function as it is now.
fn is_too_costly(pass: &[u8], function: Symbol<'_>) -> bool {
    match pass {
        // It tries to derive each sum, product and address from every earlier one.
        b"slsr" => {
            has_many_addresses(function.instructions()) || function.instructions().count() > MOST_INSTRUCTIONS
        }
        // It subtracts each address that a block stores to from every other.
        b"slp-vectorizer" => function.blocks().any(|block| has_many_addresses(block.instructions())),
        // It updates the dominators of all that follows each loop.
        b"loop-unroll" => function.blocks().count() > MOST_BLOCKS,
        _ => false,
    }
}

/// Whether a pass would only redo, for a kernel in PTX, what the index optimizer has done and `ptxas` will. These
/// two still pay where strides are not constant.
fn is_needless(pass: &[u8], function: Symbol<'_>) -> bool {
    matches!(pass, b"slsr" | b"nary-reassociate")
        && function.is_ptx_kernel()
        && !function.instructions().any(Instruction::is_product_of_variables)
}

type ShouldRun = unsafe extern "C" fn(LLVMModuleRef, *const u8, usize, *const u8, usize) -> bool;

unsafe extern "C" {
    fn wbGateInstall(context: LLVMContextRef, module: LLVMModuleRef, should_run: ShouldRun) -> *mut c_void;
    fn wbGateRemove(gate: *mut c_void);
}

/// Calls `run_passes`, which must run them on this module alone.
pub fn with_costly_passes_skipped<T>(module: &mut Module, run_passes: impl FnOnce(LLVMModuleRef) -> T) -> T {
    let raw = module.to_raw();
    // SAFETY: the module is alive, and stays borrowed until the gate is removed.
    let _gate = Gate(unsafe { wbGateInstall(LLVMGetModuleContext(raw), raw, should_run) });
    run_passes(raw)
}

/// An installed gate.
struct Gate(*mut c_void);

impl Drop for Gate {
    fn drop(&mut self) {
        // SAFETY: the gate is ours, and its context is alive.
        unsafe { wbGateRemove(self.0) }
    }
}

/// LLVM asks this before each optional pass. The `unit` is what the pass would run on: the optimizer
/// names a function as `NAME`, and a back end as `function (NAME)`.
///
/// # Safety
/// The module must be alive, and each text null or of its length.
unsafe extern "C" fn should_run(
    module: LLVMModuleRef,
    pass: *const u8,
    pass_length: usize,
    unit: *const u8,
    unit_length: usize,
) -> bool {
    if pass.is_null() || unit.is_null() {
        return true;
    }
    // SAFETY: the caller's promise.
    let (pass, unit) =
        unsafe { (slice::from_raw_parts(pass, pass_length), slice::from_raw_parts(unit, unit_length)) };
    let name = unit.strip_prefix(b"function (").and_then(|rest| rest.strip_suffix(b")")).unwrap_or(unit);
    // SAFETY: the module is alive, and no pass changes it during this call.
    let function =
        unsafe { Symbol::wrap(LLVMGetNamedFunctionWithLength(module, name.as_ptr().cast(), name.len())) };
    !function.is_some_and(|function| is_needless(pass, function) || is_too_costly(pass, function))
}
