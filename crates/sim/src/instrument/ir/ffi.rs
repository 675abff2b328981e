//! Calling LLVM, and reading its lists and strings.

use std::ffi::c_char;

/// Calls a function of the C API.
macro_rules! llvm {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_imports)]
        use llvm_sys::{comdat::*, core::*, debuginfo::*, target::*};
        // SAFETY: every handle is alive (see the parent module's docs), and each caller has checked
        // that it is of the kind that the function expects.
        unsafe { $function($($argument),*) }
    }};
}
pub(super) use llvm;

/// Values get no names.
pub const UNNAMED: *const c_char = c"".as_ptr();

/// `None` for a null handle.
pub fn present<T>(handle: *mut T) -> Option<*mut T> {
    (!handle.is_null()).then_some(handle)
}

/// Walks one of LLVM's linked lists, which must not change meanwhile.
pub fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    // SAFETY: `next` is the step function of the list that `first` is in.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// Copies a string that LLVM keeps.
pub fn text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: both come from one of LLVM's string getters.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}
