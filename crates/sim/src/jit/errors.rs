//! Takes over LLVM's messages and errors.

use crate::error::Error;
use llvm_sys::{
    core::LLVMDisposeMessage,
    error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage},
};
use std::ffi::{CStr, c_char};

pub fn backend(message: String) -> Error {
    Error::Backend(warpbound_llvm::Error::backend(message))
}

/// Copies a string, and frees it.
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

/// Turns what a call gave into a result.
///
/// # Safety
/// `error` must be null or an error that LLVM has handed over.
pub unsafe fn check(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise; the message is freed once.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(backend(format!("cannot load the program on this CPU: {text}")))
    }
}
