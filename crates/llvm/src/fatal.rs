//! LLVM's unrecoverable errors, after which its handler must not return.
//!
//! Unwinding through C++ is no way out either. So LLVM runs on a stack of its own, as a coroutine,
//! and the handler suspends that for ever.

use crate::Error;
use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use llvm_sys::error_handling::LLVMInstallFatalErrorHandler;
use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int},
    io::Write,
    ptr::null,
    sync::Once,
};

/// LLVM recurses on long chains of instructions. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// How the message of an abandoned piece of work starts.
pub(crate) const GAVE_UP: &str = "LLVM cannot compile this: ";

thread_local! {
    /// The way out of the [`contained`] work that this thread is in, if any.
    static EXIT: Cell<*const Yielder<(), String>> = const { Cell::new(null()) };
}

unsafe extern "C" {
    fn _exit(status: c_int) -> !;
}

/// LLVM's handler: leaves the [`contained`] work, or else the process.
extern "C" fn leave(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    // SAFETY: the yielder is set only while its coroutine runs on this thread.
    match unsafe { EXIT.get().as_ref() } {
        Some(exit) => exit.suspend(format!("{GAVE_UP}{reason}")),
        None => {
            // A reader that stops early, such as `head`, is no fault to report.
            if !reason.ends_with("Broken pipe") {
                _ = writeln!(std::io::stderr(), "error: LLVM gave up: {reason}");
            }
            // SAFETY: it takes any status. LLVM also comes here while the process is exiting, when it
            // closes a stream that it could not write, and `exit` must not be called twice.
            unsafe { _exit(1) }
        }
    }
}

/// Makes an unrecoverable error that Warpbound does not catch end the process with a message and
/// status 1, not a signal.
pub fn exit_on_fatal_error() {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler is a plain function.
    HANDLER.call_once(|| unsafe { LLVMInstallFatalErrorHandler(Some(leave)) });
}

/// Runs `work`, and abandons it at an unrecoverable error. What it owns is then leaked, since LLVM
/// may have left that half changed; so it must own every LLVM object that it uses.
pub(crate) fn contained<T: 'static>(work: impl FnOnce() -> Result<T, Error> + 'static) -> Result<T, Error> {
    exit_on_fatal_error();
    let stack = DefaultStack::new(STACK_BYTES)
        .map_err(|error| Error::backend(format!("no stack for LLVM: {error}")))?;
    let _restore = RestoreExit { outer: EXIT.get() };
    let mut coroutine = Coroutine::with_stack(stack, |exit, ()| {
        EXIT.set(exit);
        work()
    });
    match coroutine.resume(()) {
        CoroutineResult::Return(outcome) => outcome,
        CoroutineResult::Yield(reason) => {
            // Dropping it would unwind through C++.
            std::mem::forget(coroutine);
            Err(Error::backend(reason))
        }
    }
}

/// Puts [`EXIT`] back when it is dropped, so even after a panic.
struct RestoreExit {
    /// The way out of the work around this work, or null.
    outer: *const Yielder<(), String>,
}

impl Drop for RestoreExit {
    fn drop(&mut self) {
        EXIT.set(self.outer);
    }
}
