//! Making our passes and dialects known to the program's MLIR.

use crate::header::WARPBOUND_API_VERSION;
use mlir_sys::{MlirContext, MlirDialectRegistry, mlirAttributeIsAUnit, mlirUnitAttrGet};
use std::{
    io::{Write, stderr},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::OnceLock,
};
use warpbound::{
    Error, ErrorKind,
    melior::{ContextRef, dialect::DialectRegistry},
};

const SECOND_COPY: &str = "the program has its own copy of MLIR: link it to libMLIR.so instead";

unsafe extern "C" {
    safe fn wbHasStockPipelines() -> bool;
    safe fn wbUsesSharedMlir() -> bool;
    safe fn wbSharesTraits() -> bool;
    fn wbAppendRegistry(from: MlirDialectRegistry, to: MlirDialectRegistry);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundApiVersion() -> u32 {
    WARPBOUND_API_VERSION
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundRegisterPasses() -> bool {
    succeeds(passes)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundRegisterDialects(registry: MlirDialectRegistry) -> bool {
    succeeds(|| {
        if registry.ptr.is_null() {
            return Err(misuse("the registry is null"));
        }
        passes()?;
        let ours = DialectRegistry::new();
        warpbound_ir::register_dialects(&ours);
        // SAFETY: both registries are alive, the caller's by its promise.
        unsafe { wbAppendRegistry(ours.to_raw(), registry) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpboundRegisterContext(context: MlirContext) -> bool {
    succeeds(|| {
        passes()?;
        // SAFETY: the caller's context is alive.
        unsafe { check_context(context)? };
        // SAFETY: likewise.
        let context = unsafe { ContextRef::from_raw(context) };
        // SAFETY: the reference points into `context`, which outlives it.
        warpbound::register(unsafe { context.to_ref() });
        Ok(())
    })
}

/// Checks the program's MLIR, and registers the passes. It must come before any use of the library.
pub fn passes() -> Result<(), Error> {
    static OUTCOME: OnceLock<Result<(), Error>> = OnceLock::new();
    let register = || {
        check_version()?;
        if !wbUsesSharedMlir() {
            return Err(misuse(SECOND_COPY));
        }
        if !wbSharesTraits() {
            return Err(misuse(
                "the plugin cannot see MLIR's traits: load it before you make any op, \
                 and build it with CXX set to the compiler that built MLIR",
            ));
        }
        if wbHasStockPipelines() {
            warpbound_driver::passes::register_beside_stock();
        } else {
            warpbound_driver::passes::register();
        }
        Ok(())
    };
    OUTCOME.get_or_init(register).clone()
}

/// A program that has another LLVM has loaded ours beside it, and its symbols come first.
fn check_version() -> Result<(), Error> {
    const NEEDED: u32 = 22;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it only writes the three numbers.
    unsafe { llvm_sys::core::LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    if major == NEEDED { Ok(()) } else { Err(misuse(format!("the program has LLVM {major}, not {NEEDED}"))) }
}

/// Refuses a context of another copy of MLIR, in which nothing has the `TypeID` that it has in ours.
///
/// # Safety
/// The context must be null or alive.
pub unsafe fn check_context(context: MlirContext) -> Result<(), Error> {
    if context.ptr.is_null() {
        return Err(misuse("the context is null"));
    }
    // SAFETY: every context keeps a unit attribute, so this only reads.
    if unsafe { mlirAttributeIsAUnit(mlirUnitAttrGet(context)) } { Ok(()) } else { Err(misuse(SECOND_COPY)) }
}

pub fn misuse(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// What a panic becomes. Rust has printed its message.
pub fn bug() -> Error {
    Error::new(ErrorKind::Internal, "internal error; this is a bug in Warpbound")
}

/// Runs `work`, and prints its error.
pub fn succeeds(work: impl FnOnce() -> Result<(), Error>) -> bool {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(bug()));
    outcome.inspect_err(|error| _ = writeln!(stderr(), "warpbound: {error}")).is_ok()
}
