//! Owned LLVM modules.

use crate::{
    Error, Symbol,
    context::{Context, take_message},
    foreign,
};
use llvm_sys::{
    bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2},
    core::*,
    ir_reader::LLVMParseIRInContext2,
    linker::LLVMLinkModules2,
    prelude::*,
};
use std::{fmt, iter::successors, ptr::null_mut, rc::Rc};
use warpbound_ir::Op;

/// A module of LLVM IR.
pub struct Module {
    /// Owned; null once a link has consumed it.
    raw: LLVMModuleRef,
    /// Shared with its siblings, which are the modules that it can be linked with.
    context: Rc<Context>,
}

impl Module {
    /// An empty module in a context of its own.
    pub fn empty() -> Self {
        let context = Context::new();
        // SAFETY: the context is alive, and the module keeps it so.
        let raw = unsafe { LLVMModuleCreateWithNameInContext(c"warpbound".as_ptr(), context.to_raw()) };
        Self { raw, context }
    }

    /// An empty module in this module's context.
    pub(crate) fn empty_sibling(&self) -> Self {
        // SAFETY: the context is alive, and the module keeps it so.
        let raw = unsafe { LLVMModuleCreateWithNameInContext(c"warpbound".as_ptr(), self.context.to_raw()) };
        Self { raw, context: self.context.clone() }
    }

    /// Translates a lowered builtin or GPU module into this module's context. An outline gives the module that it
    /// stands for.
    pub fn translate_sibling(&self, module: Op<'_>) -> Result<Self, Error> {
        foreign::restore(self.translate_plainly(module)?, module, foreign::Lines::Own)
    }

    /// Translates just the ops that are there.
    pub(crate) fn translate_plainly(&self, module: Op<'_>) -> Result<Self, Error> {
        // SAFETY: both the op and the context are alive, and the result is ours.
        let raw =
            unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.to_raw(), self.context.to_raw().cast()) };
        if raw.is_null() {
            return Err(Error::Translation);
        }
        Ok(Self { raw: raw.cast(), context: self.context.clone() })
    }

    /// Reads bitcode into this module's context.
    pub(crate) fn parse_sibling(&self, bitcode: &[u8]) -> Result<Self, Error> {
        let mut raw = null_mut();
        // SAFETY: the module is read in full before the buffer, which only borrows, is freed.
        let status = unsafe {
            let start = bitcode.as_ptr().cast();
            let requires_terminator = 0;
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(
                start,
                bitcode.len(),
                c"".as_ptr(),
                requires_terminator,
            );
            let status = LLVMParseBitcodeInContext2(self.context.to_raw(), buffer, &mut raw);
            LLVMDisposeMemoryBuffer(buffer);
            status
        };
        self.check_status(status)?;
        Ok(Self { raw, context: self.context.clone() })
    }

    /// [`Self::parse_sibling`], but a function's body is only read if a link takes it.
    pub(crate) fn open_sibling(&self, bitcode: &[u8]) -> Result<Self, Error> {
        let mut raw = null_mut();
        // SAFETY: the context is alive, LLVM copies that many bytes, and the module takes the copy over.
        let status = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                bitcode.as_ptr().cast(),
                bitcode.len(),
                c"".as_ptr(),
            );
            LLVMGetBitcodeModuleInContext2(self.context.to_raw(), buffer, &mut raw)
        };
        self.check_status(status)?;
        Ok(Self { raw, context: self.context.clone() })
    }

    /// Reads text into this module's context.
    pub fn parse_text_sibling(&self, text: &str) -> Result<Self, Error> {
        let (mut raw, mut message) = (null_mut(), null_mut());
        // SAFETY: the text is copied, and the buffer is freed once. A module or else a message is ours.
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr().cast(), text.len(), c"".as_ptr());
            let status = LLVMParseIRInContext2(self.context.to_raw(), buffer, &mut raw, &mut message);
            LLVMDisposeMemoryBuffer(buffer);
            if status != 0 {
                return Err(Error::backend(take_message(message)));
            }
        }
        Ok(Self { raw, context: self.context.clone() })
    }

    /// A sibling with the same contents.
    pub fn duplicate(&self) -> Self {
        // SAFETY: the module is alive, and the copy is ours.
        let raw = unsafe { LLVMCloneModule(self.raw) };
        Self { raw, context: self.context.clone() }
    }

    /// The C API's handle, valid while this lives.
    pub fn to_raw(&self) -> LLVMModuleRef {
        self.raw
    }

    /// What [`Self::parse_sibling`] reads.
    pub(crate) fn to_bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is alive, and the buffer is copied before it is freed.
        unsafe {
            let buffer = llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let start = LLVMGetBufferStart(buffer).cast::<u8>();
            let bitcode = std::slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bitcode
        }
    }

    /// Moves the contents of a sibling into this module.
    pub fn link(&mut self, mut other: Self) -> Result<(), Error> {
        assert!(Rc::ptr_eq(&self.context, &other.context), "modules of two contexts");
        let source = std::mem::replace(&mut other.raw, null_mut());
        // SAFETY: both are in one context, and linking consumes the source.
        let status = unsafe { LLVMLinkModules2(self.raw, source) };
        self.check_status(status)
    }

    /// Fails if LLVM has reported an error since the last look.
    pub fn check_errors(&self) -> Result<(), Error> {
        self.context.check_errors()
    }

    /// [`Self::check_errors`] after a call that returned `status`, which is zero for success.
    fn check_status(&self, status: LLVMBool) -> Result<(), Error> {
        self.check_errors()?;
        if status != 0 {
            return Err(Error::backend("LLVM failed and gave no reason".into()));
        }
        Ok(())
    }

    /// Its functions, then its globals.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        // SAFETY: the module outlives its symbols, and no method of `Symbol` removes one from its list.
        unsafe {
            let first_function = Symbol::wrap(LLVMGetFirstFunction(self.raw));
            let functions =
                successors(first_function, |last| Symbol::wrap(LLVMGetNextFunction(last.to_raw())));
            let first_global = Symbol::wrap(LLVMGetFirstGlobal(self.raw));
            let globals = successors(first_global, |last| Symbol::wrap(LLVMGetNextGlobal(last.to_raw())));
            functions.chain(globals)
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the module is alive, and the text is ours.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the module is ours, and its context is dropped after it.
            unsafe { LLVMDisposeModule(self.raw) }
        }
    }
}
