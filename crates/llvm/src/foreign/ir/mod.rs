//! Handles to the parts of a module that is being changed.
//!
//! A handle borrows nothing. None is kept past the step that took it from its module, none is used after it is
//! erased, and each method says which kinds of value it takes.

mod attributes;
mod builder;
mod symbols;
mod types;
mod value;

pub use attributes::Slot;
pub use builder::Builder;
pub use types::{Layout, Type};
pub use value::Value;

use std::ffi::c_char;

/// Calls a function of the C API.
macro_rules! llvm {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_imports)]
        use llvm_sys::{analysis::*, comdat::*, core::*, debuginfo::*, target::*};
        // SAFETY: every handle is alive, as the docs of `ir` say, and each caller has checked that it is of the
        // kind that the function expects.
        unsafe { $function($($argument),*) }
    }};
}
pub(super) use llvm;

/// Values get no names.
const UNNAMED: *const c_char = c"".as_ptr();

/// `None` for a null handle.
pub fn present<T>(handle: *mut T) -> Option<*mut T> {
    (!handle.is_null()).then_some(handle)
}

/// The items of one of LLVM's linked lists, as it is now.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    // SAFETY: `next` is the step function of the list that `first` is in.
    std::iter::successors(present(first), |&item| present(unsafe { next(item) })).collect()
}

/// Copies a string that LLVM keeps. `getter` gives its start, and sets its length.
pub fn text<L: Default + TryInto<usize>>(getter: impl FnOnce(&mut L) -> *const c_char) -> String {
    let mut length = L::default();
    let start = getter(&mut length);
    let Ok(length @ 1..) = length.try_into() else { return String::new() };
    // SAFETY: both come from one of LLVM's string getters.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) };
    String::from_utf8_lossy(bytes).into_owned()
}
