//! The memory of this process, as a [`Host`].

use crate::{Error, ErrorKind, Host, Result, Side};
use std::{
    ffi::{c_char, c_int, c_void},
    ptr::null_mut,
};

unsafe extern "C" {
    fn posix_memalign(memory: *mut *mut c_void, alignment: usize, bytes: usize) -> c_int;
    fn free(memory: *mut c_void);
    fn printf(format: *const c_char, ...) -> c_int;
    fn fflush(stream: *mut c_void) -> c_int;
}

/// What `malloc` aligns to.
const LEAST_ALIGNMENT: u64 = 16;

/// It allocates with the C library, so that a C caller can `free` a result, as with stock MLIR.
pub struct Process {
    /// What the program has printed. With `None` that goes to C's standard output.
    printed: Option<String>,
}

impl Process {
    /// # Safety
    /// Every host address that a call is given, by its caller or by host code, must be of live memory.
    #[inline]
    pub unsafe fn new(keeps_printed: bool) -> Self {
        Self { printed: keeps_printed.then(String::new) }
    }

    /// What the program has printed, if that was kept.
    pub fn into_printed(self) -> String {
        self.printed.unwrap_or_default()
    }
}

impl Host for Process {
    fn bytes(&mut self, address: u64, _bytes: u64) -> Result<*mut u8> {
        Ok(address as *mut u8)
    }

    fn allocate(&mut self, bytes: u64, alignment: u64) -> Result<u64> {
        let mut memory = null_mut();
        // SAFETY: it takes any numbers.
        match unsafe { posix_memalign(&mut memory, alignment.max(LEAST_ALIGNMENT) as usize, bytes as usize) }
        {
            0 => Ok(memory as u64),
            _ => Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("the host is out of memory: it has no room for {bytes} bytes"),
            )),
        }
    }

    fn free(&mut self, address: u64) -> Result<()> {
        // SAFETY: the promise of `new`.
        unsafe { free(address as *mut c_void) };
        Ok(())
    }

    fn side_of(&mut self, _address: u64) -> Option<Side> {
        None
    }

    fn print(&mut self, text: &str) {
        if let Some(printed) = &mut self.printed {
            return printed.push_str(text);
        }
        // SAFETY: the format takes a length and that many bytes.
        unsafe {
            printf(c"%.*s".as_ptr(), c_int::try_from(text.len()).unwrap_or(c_int::MAX), text.as_ptr());
            if text.ends_with('\n') {
                fflush(null_mut());
            }
        }
    }
}
