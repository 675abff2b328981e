//! What the exported functions of a compiled library call. Each library has a private copy of this
//! crate, and so of the state here.

use super::{Convention, Entry, Process, Request, table::Library};
use crate::{Host, Queue};
use std::{
    cell::RefCell,
    ffi::{CString, c_char, c_int},
    io::{Write, stderr},
    sync::OnceLock,
};

/// What compiled code calls [`call`] by.
pub const CALL: &str = "wbrt_call";
/// What compiled code calls [`last_error`] by.
pub const LAST_ERROR: &str = "wbrt_last_error";
/// What compiled code calls [`free`] by.
pub const FREE: &str = "wbrt_free";
/// What compiled code calls [`unload`] by.
pub const UNLOAD: &str = "wbrt_unload";

static LIBRARY: OnceLock<Library> = OnceLock::new();

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Calls the function at an index of the library's data. Gives 0, or the number of an
/// [`ErrorKind`](crate::ErrorKind). Stock's interface has no way to report an error, so there one ends
/// the process.
///
/// # Safety
/// As for [`Function::call`](super::Function::call), and `data` must be what
/// [`library_data`](super::library_data) gave.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_call"))]
pub unsafe extern "C" fn call(
    data: *const u64,
    index: usize,
    entry: Entry,
    frame: *mut u64,
    stream: usize,
    convention: Convention,
) -> c_int {
    // SAFETY: the caller's promise.
    let Library { program, functions } = LIBRARY.get_or_init(|| unsafe { Library::read(data) });
    let mut request = Request {
        entry,
        frame,
        sides: &[],
        result_sides: &mut [],
        queue: Queue { stream, ordinal: None },
        convention,
    };
    // SAFETY: the caller's promise.
    let Err(error) = (unsafe { functions[index].call(program, &mut Process::new(false), &mut request) })
    else {
        return 0;
    };
    if convention == Convention::Stock {
        _ = writeln!(stderr(), "error: {error}");
        std::process::exit(1);
    }
    _ = MESSAGE.try_with(|message| message.replace(CString::new(error.message).unwrap_or_default()));
    error.kind as c_int
}

/// The message of this thread's latest failed call, until its next.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_last_error"))]
pub extern "C" fn last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Frees a result, on either side.
///
/// # Safety
/// It must be null, or the allocated pointer of a result that is not freed yet.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_free"))]
pub unsafe extern "C" fn free(address: u64) {
    if !LIBRARY.get().is_some_and(|library| library.program.release(address)) {
        // SAFETY: the caller's promise.
        _ = unsafe { Process::new(false) }.free(address);
    }
}

/// Frees all that the library has on any GPU.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_unload"))]
pub extern "C" fn unload() {
    if let Some(library) = LIBRARY.get() {
        library.program.unload();
    }
}
