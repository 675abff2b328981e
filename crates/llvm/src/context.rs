//! LLVM contexts, and the messages that LLVM hands over.

use crate::Error;
use llvm_sys::{LLVMDiagnosticSeverity, core::*, prelude::*};
use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
    rc::Rc,
};

/// An LLVM context that keeps errors, where LLVM's default would print them and exit.
pub struct Context {
    /// Owned.
    raw: LLVMContextRef,
    /// Those reported since the last look.
    errors: RefCell<Vec<String>>,
}

impl Context {
    /// Each module holds one of these `Rc`s, so that the context outlives it.
    pub fn new() -> Rc<Self> {
        // SAFETY: the handler's data is the `Rc`'s allocation, which lives as long as the context.
        unsafe {
            let context = Rc::new(Self { raw: LLVMContextCreate(), errors: RefCell::default() });
            let data = Rc::as_ptr(&context).cast_mut().cast();
            LLVMContextSetDiagnosticHandler(context.raw, Some(keep_error), data);
            context
        }
    }

    /// The C API's handle, valid while this lives.
    pub fn to_raw(&self) -> LLVMContextRef {
        self.raw
    }

    /// Fails with the first error since the last look, if there is one, and forgets them all.
    pub fn check_errors(&self) -> Result<(), Error> {
        match self.errors.take().first() {
            Some(first) => Err(Error::backend(first.trim().to_owned())),
            None => Ok(()),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every module holds an `Rc` of this, so none is left.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, data: *mut c_void) {
    // SAFETY: `data` is the context that owns this handler, and `info` lives for this call.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(info), LLVMDiagnosticSeverity::LLVMDSError) {
            let context = &*data.cast::<Context>();
            let message = take_message(LLVMGetDiagInfoDescription(info));
            context.errors.borrow_mut().push(message);
        }
    }
}

/// Copies a message, and frees it.
///
/// # Safety
/// `message` must be a string that LLVM has handed over.
pub unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}
