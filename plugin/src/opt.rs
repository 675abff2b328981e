//! What `mlir-opt` looks for in a plugin.

use crate::register::{self, succeeds, warpboundRegisterDialects};
use mlir_sys::{MlirDialectRegistry, MlirStringRef};
use std::ffi::c_char;
use warpbound::melior::StringRef;
use warpbound_driver::passes::PASSES;

unsafe extern "C" {
    fn wbAddPassFlag(name: MlirStringRef);
}

/// MLIR's `PassPluginLibraryInfo` and `DialectPluginLibraryInfo`, which differ in their callback.
#[repr(C)]
pub struct PluginInfo<Callback> {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Callback,
}

impl<Callback> PluginInfo<Callback> {
    fn new(register: Callback) -> Self {
        const MLIR_PLUGIN_API_VERSION: u32 = 1;
        let version = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
        Self { api_version: MLIR_PLUGIN_API_VERSION, name: c"warpbound".as_ptr(), version, register }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn mlirGetPassPluginInfo() -> PluginInfo<extern "C" fn()> {
    PluginInfo::new(load_passes)
}

#[unsafe(no_mangle)]
pub extern "C" fn mlirGetDialectPluginInfo() -> PluginInfo<unsafe extern "C" fn(MlirDialectRegistry)> {
    PluginInfo::new(load_dialects)
}

/// If this fails, the tool goes on without the passes, and refuses their names.
extern "C" fn load_passes() {
    succeeds(|| {
        register::passes()?;
        for pass in PASSES {
            // SAFETY: the pass is registered, and the tool is reading its command line on this thread.
            unsafe { wbAddPassFlag(StringRef::new(pass.name).to_raw()) };
        }
        Ok(())
    });
}

/// Transform scripts may name our passes, so those come too.
unsafe extern "C" fn load_dialects(registry: MlirDialectRegistry) {
    // SAFETY: the tool passes a pointer to its registry, which is all that the C API's handle holds.
    if unsafe { warpboundRegisterDialects(registry) } {
        load_passes();
    }
}
