//! Internal to Warpbound, with no stable API: LLVM IR, assembly and binaries from lowered device
//! modules.
//!
//! [`Program`] is the way in. `context`, `module`, `symbol` and `machine` wrap LLVM's C API, and
//! `fatal` survives its unrecoverable errors. All that differs between vendors is in `toolchain`.

mod context;
mod fatal;
mod libraries;
mod machine;
mod module;
mod names;
mod program;
mod symbol;
mod toolchain;

pub use fatal::exit_on_fatal_error;
pub use module::Module;
pub use program::Program;
pub use symbol::Symbol;

/// Why no code came out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// MLIR has reported why.
    #[error("the module does not translate to LLVM IR")]
    Translation,
    /// A tool or library is not installed.
    #[error("{0}")]
    Missing(String),
    /// A function or global is used and never defined.
    #[error("'{0}' is used in device code but has no definition there")]
    Undefined(String),
    /// LLVM or an outside tool refused the code.
    #[error("{0}")]
    Backend(String),
}
