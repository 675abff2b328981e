//! Makes the form of device code that gets emitted: that after LLVM's optimizer for the chip.

use super::{
    ir::{Module, Value},
    math::is_library_math,
    merged::merge_accesses,
    narrow_pointers::{exposes_narrow_pointer, wrap_if_narrow_step},
};
use warpbound_llvm::Preview;
use warpbound_target::Target;

/// An optimized copy of linked device code. For a profile, its accesses are as wide as the back end makes them.
pub fn optimized_copy(
    code: &warpbound_llvm::Module,
    target: Target,
    is_profiled: bool,
) -> Result<warpbound_llvm::Module, warpbound_llvm::Error> {
    let copy = code.duplicate();
    let module = Module::of(&copy);
    // The optimizer would see a library function's body, and so that it only computes.
    for function in module.functions() {
        if !function.is_defined() && is_library_math(function) {
            function.declare_pure();
        }
    }
    // A chip may have 32-bit pointers, and the optimizer builds on that size where code looks at
    // their bits. No simulated address would survive it.
    if module.instructions().any(|instruction| exposes_narrow_pointer(module, instruction)) {
        module.widen_pointers();
    }
    let mut optimized = Preview::optimize(copy, target)?;
    if is_profiled {
        optimized = merge_accesses(optimized, target)?;
    }
    let module = Module::of(&optimized);
    for instruction in module.instructions() {
        wrap_if_narrow_step(module, instruction);
    }
    Ok(optimized)
}

/// Whether any fast-math flag lets the optimizer change what the code computes.
pub fn has_loose_math(code: &warpbound_llvm::Module) -> bool {
    Module::of(code).instructions().any(Value::has_loose_math)
}
