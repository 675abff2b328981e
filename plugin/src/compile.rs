//! Compiling for a caller in C.

use crate::{
    flags::{Flags, Form},
    header::WarpboundResult,
    register::{self, bug, check_context, misuse},
    result,
};
use clap::Parser;
use mlir_sys::{MlirModule, MlirStringRef, mlirModuleGetContext};
use std::{
    ffi::{CStr, c_char},
    mem::ManuallyDrop,
    panic::{AssertUnwindSafe, catch_unwind},
    slice,
};
use warpbound::{Compiled, Error, internal, melior::ir::Module};

/// The flags of `warpbound compile` that name no file.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
struct Options {
    #[command(flatten)]
    flags: Flags,
    #[arg(long, value_enum, default_value = "asm")]
    emit: Form,
    #[arg(short = 'g', long)]
    debug_locations: bool,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundCompileModule(
    module: MlirModule,
    options: *const c_char,
) -> *const WarpboundResult {
    answer(|| {
        if module.ptr.is_null() {
            return Err(misuse("the module is null"));
        }
        // SAFETY: the caller's module is alive, and so is its context.
        unsafe { check_context(mlirModuleGetContext(module))? };
        // SAFETY: the module is only borrowed, since this is never dropped.
        let module = ManuallyDrop::new(unsafe { Module::from_raw(module) });
        // SAFETY: the caller passes a C string or null.
        Options::read(&unsafe { text(options) })?.compile(&module)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundCompileSource(
    source: MlirStringRef,
    name: *const c_char,
    options: *const c_char,
) -> *const WarpboundResult {
    answer(|| {
        let source = match source.length {
            0 => &[],
            _ if source.data.is_null() => return Err(misuse("the source is null")),
            // SAFETY: the caller's bytes are alive during this call.
            length => unsafe { slice::from_raw_parts(source.data.cast::<u8>(), length) },
        };
        // SAFETY: the caller passes C strings or null.
        let (name, options) = unsafe { (text(name), text(options)) };
        let options = Options::read(&options)?;
        let context = internal::context_for_parsing();
        let name = if name.is_empty() { "<source>" } else { &name };
        options.compile(&warpbound::parse(&context, source, name)?)
    })
}

/// Does the work of one call, on a stack as large as the tools have.
fn answer(work: impl FnOnce() -> Result<Compiled, Error>) -> *const WarpboundResult {
    let attempt = || {
        let outcome = stacker::grow(internal::STACK_BYTES, || register::passes().and_then(|()| work()));
        result::hand_over(outcome)
    };
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| result::hand_over(Err(bug())))
}

impl Options {
    fn read(text: &str) -> Result<Self, Error> {
        Self::try_parse_from(text.split_whitespace()).map_err(|error| {
            // What follows the first paragraph is the usage of a command.
            let rendered = error.to_string();
            let problem = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            misuse(format!("in the options: {}", problem.split_whitespace().collect::<Vec<_>>().join(" ")))
        })
    }

    fn compile(self, module: &Module<'_>) -> Result<Compiled, Error> {
        let no_chip = || Err(misuse(Flags::NO_CHIP));
        let options = self.flags.options(module, no_chip)?;
        warpbound::compile(module, options.emit(self.emit.into()).debug_locations(self.debug_locations))
    }
}

/// # Safety
/// It must be a C string, or null, which reads as empty.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
