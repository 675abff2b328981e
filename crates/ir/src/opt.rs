//! `mlir-opt`'s driver, in two halves so that the caller can handle the files.

use crate::{
    edit::with_stack,
    ffi::{bytes, call, string_ref},
};
use melior::dialect::DialectRegistry;
use mlir_sys::{MlirDialectRegistry, MlirStringRef};
use std::{
    ffi::{CString, OsStr, OsString, c_char, c_int},
    io,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

unsafe extern "C" {
    fn wbOptParseFlags(
        argc: c_int,
        argv: *const *const c_char,
        registry: MlirDialectRegistry,
        input: *mut MlirStringRef,
        output: *mut MlirStringRef,
    ) -> bool;
    fn wbOptList(registry: MlirDialectRegistry) -> bool;
    fn wbOptRun(
        registry: MlirDialectRegistry,
        source: MlirStringRef,
        name: MlirStringRef,
        output: MlirStringRef,
        write_error: *mut c_int,
    ) -> bool;
}

/// `mlir-opt`, with its flags parsed. A process can have one.
pub struct Driver {
    registry: DialectRegistry,
    /// The file to read, or `-`; `None` if the flags only ask for a listing.
    pub input: Option<PathBuf>,
    /// The file to write, or `-`.
    pub output: PathBuf,
}

impl Driver {
    /// Parses the command line. Like `mlir-opt`, it exits on `--help` and on bad flags.
    pub fn new(arguments: impl Iterator<Item = OsString>) -> Self {
        let registry = DialectRegistry::new();
        crate::register_dialects(&registry);
        // LLVM's options keep pointers into the arguments.
        let argv: Vec<_> = arguments
            .map(|text| CString::new(text.into_vec()).unwrap_or_default().into_raw().cast_const())
            .collect();
        let mut input = string_ref("");
        let mut output = string_ref("");
        let reads = call!(wbOptParseFlags(
            argv.len() as c_int,
            argv.as_ptr(),
            registry.to_raw(),
            &mut input,
            &mut output
        ));
        // SAFETY: the glue keeps both names for the life of the process.
        let path = |name| PathBuf::from(OsStr::from_bytes(unsafe { bytes(name) }));
        Self { registry, input: reads.then(|| path(input)), output: path(output) }
    }

    /// Prints the listing that the flags ask for.
    pub fn list(&self) -> bool {
        call!(wbOptList(self.registry.to_raw()))
    }

    /// Processes `source` into the file `output`. False means that errors were printed.
    pub fn run(&self, mut source: Vec<u8>, name: &str, output: &Path) -> io::Result<bool> {
        // The lexer reads one byte past the end.
        source.push(0);
        let source = string_ref(&source[..source.len() - 1]);
        let output = string_ref(output.as_os_str().as_bytes());
        let mut error = 0;
        let ok = with_stack(|| {
            call!(wbOptRun(self.registry.to_raw(), source, string_ref(name), output, &mut error))
        });
        if error == 0 { Ok(ok) } else { Err(io::Error::from_raw_os_error(error)) }
    }
}
