//! LLVM's back end for this CPU.

use super::errors::{backend, take_message};
use crate::error::Error;
use llvm_sys::{core::LLVMDisposeMessage, target_machine::*};
use std::ptr::null_mut;

thread_local! {
    /// Making a back end is slow, and threads cannot share one.
    static CPU: Result<Cpu, String> = Cpu::new();
}

/// This thread's back end, which lives as long as the thread.
pub fn target_machine() -> Result<LLVMTargetMachineRef, Error> {
    CPU.with(|cpu| match cpu {
        Ok(cpu) => Ok(cpu.machine),
        Err(message) => Err(backend(message.clone())),
    })
}

/// Owns a back end that does not optimize.
struct Cpu {
    machine: LLVMTargetMachineRef,
}

impl Cpu {
    fn new() -> Result<Self, String> {
        warpbound_llvm::register_cpu_back_end();
        let mut back_end = null_mut();
        let mut error = null_mut();
        // SAFETY: the back end is used only if it was found, and each string is freed once, after use.
        unsafe {
            let triple = LLVMGetDefaultTargetTriple();
            let name = LLVMGetHostCPUName();
            let features = LLVMGetHostCPUFeatures();
            let cpu = if LLVMGetTargetFromTriple(triple, &mut back_end, &mut error) == 0 {
                let machine = LLVMCreateTargetMachine(
                    back_end,
                    triple,
                    name,
                    features,
                    LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
                    LLVMRelocMode::LLVMRelocPIC,
                    LLVMCodeModel::LLVMCodeModelSmall,
                );
                Ok(Self { machine })
            } else {
                Err(take_message(error))
            };
            for string in [triple, name, features] {
                LLVMDisposeMessage(string);
            }
            cpu
        }
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.machine) }
    }
}
