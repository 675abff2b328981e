//! Compiles LLVM IR for this CPU, without optimizing, and loads it.

mod conversions;
mod cpu;
mod errors;

pub use conversions::MULTIPLY_ADD_TO_ODD;
pub use errors::take_message;

use crate::error::Error;
use errors::{backend, check};
use llvm_sys::{
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    error::{LLVMConsumeError, LLVMErrorRef},
    orc2::{lljit::*, *},
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use std::{
    ffi::{CStr, CString, c_void},
    ptr::null_mut,
};
use warpbound_llvm::Module;

/// Loaded code, which is unloaded with this.
pub struct Code {
    jit: LLVMOrcLLJITRef,
}

// SAFETY: a JIT may be asked for addresses, and be disposed of, on any thread.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// Compiles and loads a module that has been through [`configure`].
    pub fn load(module: &mut Module) -> Result<Self, Error> {
        verify(module)?;
        let machine = cpu::target_machine()?;
        let code = Self::empty()?;
        code.define_conversions()?;
        code.add(module, machine)?;
        module.check_errors()?;
        Ok(code)
    }

    /// Where an exported function or global is.
    pub fn address(&self, symbol: &str) -> Result<*const u8, Error> {
        let symbol = CString::new(symbol).unwrap_or_default();
        let mut address = 0;
        // SAFETY: the JIT is alive, and the error is ours.
        unsafe { check(LLVMOrcLLJITLookup(self.jit, &mut address, symbol.as_ptr())) }?;
        Ok(address as *const u8)
    }

    fn empty() -> Result<Self, Error> {
        /// A failed lookup reports the same again.
        extern "C" fn ignore(_: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: the reporter owns the error.
            unsafe { LLVMConsumeError(error) }
        }
        let mut jit = null_mut();
        // SAFETY: the JIT is used only if it was created.
        unsafe {
            check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), ignore, null_mut());
        }
        Ok(Self { jit })
    }

    fn define_conversions(&self) -> Result<(), Error> {
        let exported = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        // SAFETY: the JIT is alive, and takes over the symbols.
        unsafe {
            let mut symbols = conversions::ALL.map(|conversion| LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(self.jit, conversion.symbol.as_ptr()),
                Sym: LLVMJITEvaluatedSymbol {
                    Address: conversion.address as u64,
                    Flags: LLVMJITSymbolFlags { GenericFlags: exported, TargetFlags: 0 },
                },
            });
            let definitions = LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len());
            check(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(self.jit), definitions))
        }
    }

    fn add(&self, module: &mut Module, machine: LLVMTargetMachineRef) -> Result<(), Error> {
        let kind = LLVMCodeGenFileType::LLVMObjectFile;
        let mut error = null_mut();
        let mut object = null_mut();
        // SAFETY: the object is used only if it was made, and the JIT takes it over.
        unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(machine, module.to_raw(), kind, &mut error, &mut object)
                != 0
            {
                return Err(backend(take_message(error)));
            }
            check(LLVMOrcLLJITAddObjectFile(self.jit, LLVMOrcLLJITGetMainJITDylib(self.jit), object))
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the JIT is ours, and none of its code is running.
        drop(unsafe { check(LLVMOrcDisposeLLJIT(self.jit)) });
    }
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
