//! Loads object files into this process.

use crate::{Error, register_cpu_back_end};
use llvm_sys::{
    core::LLVMCreateMemoryBufferWithMemoryRangeCopy,
    error::{LLVMConsumeError, LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage},
    orc2::{lljit::*, *},
};
use std::{
    ffi::{CStr, CString, c_char, c_void},
    ptr::null_mut,
};
use warpbound_runtime::native::conversions;

/// LLVM's code calls into these, and the process may have them only as private dependencies.
const SUPPORT_LIBRARIES: [&CStr; 2] = [c"libm.so.6", c"libgcc_s.so.1"];

unsafe extern "C" {
    fn dlsym(library: *mut c_void, symbol: *const c_char) -> *mut c_void;
}

/// A function for loaded code to call.
#[derive(Clone, Copy)]
pub struct Definition<'d> {
    /// What the code calls it by.
    pub symbol: &'d CStr,
    /// Where it is.
    pub address: *const (),
}

/// Loaded code, which is unloaded with this.
pub struct Loaded {
    jit: LLVMOrcLLJITRef,
}

// SAFETY: LLVM's JIT locks itself, and belongs to no thread.
unsafe impl Send for Loaded {}
// SAFETY: likewise.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// Loads an object file. What it needs beyond `definitions` and the conversions of 16-bit floats
    /// comes from the process.
    pub fn new(object: &[u8], definitions: &[Definition<'_>]) -> Result<Self, Error> {
        let loaded = Self::empty()?;
        let conversions = conversions::ALL.map(|(symbol, address)| Definition { symbol, address });
        loaded.define(&[definitions, &conversions].concat())?;
        SUPPORT_LIBRARIES.into_iter().for_each(|library| loaded.search(library));
        // SAFETY: the JIT is alive, and takes over the copy.
        unsafe {
            let copy =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"".as_ptr());
            check(LLVMOrcLLJITAddObjectFile(loaded.jit, loaded.library(), copy))?;
        }
        Ok(loaded)
    }

    /// Where an exported function or global is. The first lookup links the code.
    pub fn address(&self, symbol: &str) -> Result<*const u8, Error> {
        let symbol = CString::new(symbol).unwrap_or_default();
        let mut address = 0;
        // SAFETY: the JIT is alive, and the error is ours.
        unsafe { check(LLVMOrcLLJITLookup(self.jit, &mut address, symbol.as_ptr())) }?;
        Ok(address as *const u8)
    }

    /// Whether the code can use a symbol that it does not define.
    pub fn provides(&self, symbol: &str) -> bool {
        let name = CString::new(symbol).unwrap_or_default();
        // SAFETY: it only looks the name up, in all that the process has loaded.
        let is_in_process = unsafe { !dlsym(null_mut(), name.as_ptr()).is_null() };
        is_in_process || self.address(symbol).is_ok()
    }

    fn empty() -> Result<Self, Error> {
        /// A failed lookup reports the same again.
        extern "C" fn ignore(_: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: the reporter owns the error.
            unsafe { LLVMConsumeError(error) }
        }
        register_cpu_back_end();
        let mut jit = null_mut();
        // SAFETY: the JIT is used only if it was created.
        unsafe {
            check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), ignore, null_mut());
        }
        Ok(Self { jit })
    }

    fn library(&self) -> LLVMOrcJITDylibRef {
        // SAFETY: the JIT is alive.
        unsafe { LLVMOrcLLJITGetMainJITDylib(self.jit) }
    }

    fn define(&self, definitions: &[Definition<'_>]) -> Result<(), Error> {
        let exported = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        // SAFETY: the JIT is alive, and takes over the symbols.
        unsafe {
            let pair = |definition: &Definition<'_>| LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(self.jit, definition.symbol.as_ptr()),
                Sym: LLVMJITEvaluatedSymbol {
                    Address: definition.address as u64,
                    Flags: LLVMJITSymbolFlags { GenericFlags: exported, TargetFlags: 0 },
                },
            };
            let mut pairs: Vec<_> = definitions.iter().map(pair).collect();
            check(LLVMOrcJITDylibDefine(
                self.library(),
                LLVMOrcAbsoluteSymbols(pairs.as_mut_ptr(), pairs.len()),
            ))
        }
    }

    /// Lets the code use a shared library, if the system has it.
    fn search(&self, library: &CStr) {
        let no_prefix = 0;
        let mut generator = null_mut();
        // SAFETY: the generator is used only if it was made, and the JIT takes it over.
        unsafe {
            let made = LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
                &mut generator,
                library.as_ptr(),
                no_prefix,
                None,
                null_mut(),
            );
            if check(made).is_ok() {
                LLVMOrcJITDylibAddGenerator(self.library(), generator);
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the JIT is ours, and none of its code is running.
        drop(unsafe { check(LLVMOrcDisposeLLJIT(self.jit)) });
    }
}

/// # Safety
/// `error` must be null or an error that LLVM has handed over.
unsafe fn check(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise; the message is freed once.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error::backend(format!("cannot load the program on this CPU: {text}")))
    }
}
