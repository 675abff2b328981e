//! Internal to Warpbound, with no stable API: the `simt` dialect, the `transform.wb` ops, and
//! typed builders that are generated from ODS.

pub mod ffi;
mod verify;

/// The folder of the LLVM tools that this was built against.
pub const LLVM_BIN: &str = env!("WARPBOUND_LLVM_BIN");

/// Builders and views that `melior` generates from our ODS.
// The lints are for hand-written code.
#[allow(missing_docs, clippy::all)]
pub mod ods {
    melior::dialect! {
        name: "simt",
        files: ["Simt.td"],
        include_directory_env_vars: ["WARPBOUND_ODS"],
    }
}
