//! Compiles LLVM IR for this CPU, without optimizing, and loads it.

mod cpu;
mod errors;

pub use errors::take_message;

use crate::{data::halves, error::Error, instrument::approximations::approximate};
use errors::{backend, check};
use llvm_sys::{
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use std::{ffi::CStr, ptr::null_mut};
use warpbound_llvm::{Definition, Loaded, Module};

/// The symbol of [`halves::multiply_add_to_odd`].
pub const MULTIPLY_ADD_TO_ODD: &CStr = c"wb.multiply_add_to_odd";

/// The symbol of [`approximate`].
pub const APPROXIMATE: &CStr = c"wb.approximate";

extern "C" fn multiply_add_to_odd(a: f64, b: f64, c: f64) -> f64 {
    halves::multiply_add_to_odd(a, b, c)
}

/// Compiles and loads a module that has been through [`configure`].
pub fn load(module: &mut Module) -> Result<Loaded, Error> {
    verify(module)?;
    let machine = cpu::target_machine()?;
    let kind = LLVMCodeGenFileType::LLVMObjectFile;
    let mut error = null_mut();
    let mut object = null_mut();
    // SAFETY: the object is used only if it was made, and is freed after it has been copied.
    let loaded = unsafe {
        if LLVMTargetMachineEmitToMemoryBuffer(machine, module.to_raw(), kind, &mut error, &mut object) != 0 {
            return Err(backend(take_message(error)));
        }
        let bytes = std::slice::from_raw_parts(LLVMGetBufferStart(object).cast(), LLVMGetBufferSize(object));
        let loaded = Loaded::new(
            bytes,
            &[
                Definition { symbol: MULTIPLY_ADD_TO_ODD, address: multiply_add_to_odd as _ },
                Definition { symbol: APPROXIMATE, address: approximate as _ },
            ],
        );
        LLVMDisposeMemoryBuffer(object);
        loaded
    };
    module.check_errors()?;
    Ok(loaded?)
}

/// Gives a module this CPU's triple and data layout.
pub fn configure(module: &mut Module) -> Result<(), Error> {
    let machine = cpu::target_machine()?;
    // SAFETY: both are alive, and LLVM copies the triple and layout before they are freed.
    unsafe {
        let triple = LLVMGetTargetMachineTriple(machine);
        let layout = LLVMCreateTargetDataLayout(machine);
        LLVMSetTarget(module.to_raw(), triple);
        LLVMSetModuleDataLayout(module.to_raw(), layout);
        LLVMDisposeMessage(triple);
        LLVMDisposeTargetData(layout);
    }
    Ok(())
}

/// Runs LLVM's verifier.
pub fn verify(module: &Module) -> Result<(), Error> {
    let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
    let mut message = null_mut();
    // SAFETY: the module is alive.
    let is_broken = unsafe { LLVMVerifyModule(module.to_raw(), action, &mut message) } != 0;
    // SAFETY: the message is always set, and ours.
    let message = unsafe { take_message(message) };
    if is_broken {
        return Err(backend(format!("invalid LLVM IR: {}", message.trim())));
    }
    Ok(())
}

/// Runs passes as for a target that has no special instructions.
pub fn run_passes(module: &mut Module, passes: &CStr) -> Result<(), Error> {
    // SAFETY: the module is alive, and the options are freed after their use.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = LLVMRunPasses(module.to_raw(), passes.as_ptr(), null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        check(error)
    }
}
