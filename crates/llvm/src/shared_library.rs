//! Links object files into a shared library, which needs only the system's C libraries.

use crate::{
    Error,
    toolchain::system::{self, find_lld},
};
use std::ffi::{CStr, c_char, c_int, c_void};

const GET_LLD: &str = "a library needs ld.lld, which was not found: install lld-22";

/// Before glibc 2.34, some of `libc` was in the last two.
const C_LIBRARIES: [&CStr; 5] =
    [c"libc.so.6", c"libm.so.6", c"libgcc_s.so.1", c"libdl.so.2", c"libpthread.so.0"];

const RTLD_LAZY: c_int = 1;
const RTLD_DI_LINKMAP: c_int = 2;

/// The start of glibc's `link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    path: *const c_char,
}

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlinfo(library: *mut c_void, request: c_int, answer: *mut *const LinkMap) -> c_int;
    fn dlclose(library: *mut c_void) -> c_int;
}

/// A function that no object defines is left for the library's user to define.
pub fn link_shared_library(objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
    let lld = find_lld().ok_or_else(|| Error::missing(GET_LLD.into()))?;
    let libraries: Vec<_> = C_LIBRARIES.into_iter().filter_map(path_of).collect();
    let mut arguments =
        vec!["-shared", "-Bsymbolic", "--gc-sections", "--eh-frame-hdr", "--strip-all", "-o", "-"];
    arguments.extend(["--whole-archive", system::INPUT, "--no-whole-archive", "--as-needed"]);
    arguments.extend(libraries.iter().map(String::as_str));
    system::run(&lld, &arguments, "library", &archive(objects))
}

/// The file that the dynamic linker takes for a library, so that no development files are needed.
fn path_of(library: &CStr) -> Option<String> {
    // SAFETY: these libraries are safe to load, and the path is copied while its library is open.
    unsafe {
        let handle = dlopen(library.as_ptr(), RTLD_LAZY);
        if handle.is_null() {
            return None;
        }
        let mut map = std::ptr::null();
        let is_found = dlinfo(handle, RTLD_DI_LINKMAP, &mut map) == 0;
        let path = is_found.then(|| CStr::from_ptr((*map).path).to_string_lossy().into_owned());
        dlclose(handle);
        path
    }
}

/// The objects as one file, in the format of `ar`.
fn archive(objects: &[&[u8]]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o/");
        let (time, owner, group, mode) = (0, 0, 0, 644);
        archive.extend(
            format!("{name:16}{time:<12}{owner:<6}{group:<6}{mode:<8}{:<10}`\n", object.len()).bytes(),
        );
        archive.extend_from_slice(object);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}
