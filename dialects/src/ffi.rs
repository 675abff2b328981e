//! The functions of `cpp/`.

use mlir_sys::{MlirContext, MlirDialectRegistry, MlirLocation, MlirOperation, MlirStringRef};
use std::ffi::c_void;

/// Applies a transform op to its payload. False is a definite failure.
pub type TransformHandler = unsafe extern "C" fn(
    op: MlirOperation,
    targets: *const MlirOperation,
    count: usize,
    outcome: *mut c_void,
) -> bool;

unsafe extern "C" {
    /// Adds `simt` to a registry.
    pub fn wbRegisterSimt(registry: MlirDialectRegistry);
    /// Adds the `transform.wb` ops to a registry.
    pub fn wbRegisterTransformOps(registry: MlirDialectRegistry, handler: TransformHandler);
    /// Appends an op to a transform's result handle.
    pub fn wbTransformAddResult(outcome: *mut c_void, op: MlirOperation);
    /// Makes a transform fail silenceably.
    pub fn wbTransformAddError(outcome: *mut c_void, location: MlirLocation, message: MlirStringRef);
    /// Attaches a note to the last error.
    pub fn wbTransformAddNote(outcome: *mut c_void, location: MlirLocation, message: MlirStringRef);
    /// The preloaded transform scripts, or null.
    pub fn wbTransformLibrary(context: MlirContext) -> MlirOperation;
}
