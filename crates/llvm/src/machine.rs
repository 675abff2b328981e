//! LLVM's optimizer and GPU back ends.

use crate::{Error, Module, module::take_message};
use llvm_sys::{
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage},
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use std::{
    ffi::{CStr, CString},
    ptr::null_mut,
    sync::Once,
};
use warpbound_target::Target;

pub struct Machine {
    raw: LLVMTargetMachineRef,
    triple: CString,
}

impl Machine {
    pub fn new(target: Target) -> Result<Self, Error> {
        static BACK_ENDS: Once = Once::new();
        // SAFETY: these only fill LLVM's registry, once.
        BACK_ENDS.call_once(|| unsafe {
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
            LLVMInitializeNVPTXAsmPrinter();
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUAsmPrinter();
            LLVMInitializeAMDGPUAsmParser();
        });
        let [triple, chip, features] = [target.triple(), target.chip(), &target.features()]
            .map(|text| CString::new(text).unwrap_or_default());
        let (mut back_end, mut error) = (null_mut(), null_mut());
        // SAFETY: the strings outlive the calls, and the back end is used only if it was found.
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut back_end, &mut error) != 0 {
                return Err(Error::Backend(take_message(error)));
            }
            let raw = LLVMCreateTargetMachine(
                back_end,
                triple.as_ptr(),
                chip.as_ptr(),
                features.as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
                LLVMRelocMode::LLVMRelocDefault,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            LLVMSetTargetMachineAsmVerbosity(raw, 1);
            Ok(Self { raw, triple })
        }
    }

    /// Gives a module this machine's triple and data layout.
    pub fn configure(&self, module: &mut Module) {
        // SAFETY: both are alive, and LLVM copies the triple and layout.
        unsafe {
            LLVMSetTarget(module.to_raw(), self.triple.as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(module.to_raw(), layout);
            LLVMDisposeTargetData(layout);
        }
    }

    pub fn optimize(&self, module: &mut Module) -> Result<(), Error> {
        // SAFETY: both are alive, only verified IR is optimized, and each message is freed once.
        unsafe {
            let mut message = null_mut();
            let broken = LLVMVerifyModule(
                module.to_raw(),
                LLVMVerifierFailureAction::LLVMReturnStatusAction,
                &mut message,
            );
            let message = take_message(message);
            if broken != 0 {
                return Err(Error::Backend(format!("invalid LLVM IR: {message}")));
            }
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(module.to_raw(), c"default<O3>".as_ptr(), self.raw, options);
            LLVMDisposePassBuilderOptions(options);
            if !error.is_null() {
                let message = LLVMGetErrorMessage(error);
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                LLVMDisposeErrorMessage(message);
                return Err(Error::Backend(text));
            }
        }
        module.outcome(false)
    }

    pub fn assembly(&self, module: &mut Module) -> Result<Vec<u8>, Error> {
        self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    pub fn object(&self, module: &mut Module) -> Result<Vec<u8>, Error> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit(&self, module: &mut Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, Error> {
        let (mut error, mut buffer) = (null_mut(), null_mut());
        // SAFETY: both are alive, and the buffer is copied before it is freed.
        let code = unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(self.raw, module.to_raw(), kind, &mut error, &mut buffer)
                != 0
            {
                return Err(Error::Backend(take_message(error)));
            }
            let code = std::slice::from_raw_parts(
                LLVMGetBufferStart(buffer).cast::<u8>(),
                LLVMGetBufferSize(buffer),
            )
            .to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            code
        };
        module.outcome(false).map(|()| code)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}
