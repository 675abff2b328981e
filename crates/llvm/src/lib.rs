//! Internal to Warpbound, with no stable API: LLVM IR, assembly and binaries from lowered device
//! modules.
//!
//! [`Program`] is the way in, [`Batches`] a faster one to PTX, and [`Preview`] the simulator's.
//! Host code goes through [`compile_for_cpu`], and is then [`Loaded`] or linked as a library.
//! `context`, `module`, `symbol`, `code` and `machine` wrap LLVM's C API, `fatal` survives its
//! unrecoverable errors, `culprits` places those in the source, and `growth` bounds its time. The vendors'
//! tools and libraries are in `toolchain`, and [`foreign`] takes in the LLVM IR of other compilers.

mod batches;
mod code;
mod context;
mod cpu;
mod culprits;
mod fatal;
mod features;
pub mod foreign;
mod generations;
mod growth;
mod image;
mod libraries;
mod loader;
mod machine;
mod module;
mod names;
mod preview;
mod probes;
mod program;
mod ptx;
mod reflect;
mod shared_library;
mod symbol;
mod toolchain;

pub use batches::Batches;
pub use cpu::{Data, Exposed, Object, compile_for_cpu};
pub use culprits::{Culprit, find_culprits};
pub use fatal::exit_on_fatal_error;
pub use loader::{Definition, Loaded};
pub use machine::register_cpu_back_end;
pub use module::Module;
pub use preview::Preview;
pub use program::Program;
pub use shared_library::link_shared_library;
pub use symbol::Symbol;

/// Why no code came out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// MLIR has reported why.
    #[error("the module does not translate to LLVM IR")]
    Translation,
    /// A tool or library is not installed.
    #[error("{message}")]
    Missing {
        /// What is missing, and how to get it.
        message: String,
        /// The function that needs it, if one does.
        symbol: Option<String>,
    },
    /// A function or global is used and never defined.
    #[error("'{0}' is used in device code but has no definition there")]
    Undefined(String),
    /// LLVM or an outside tool refused the code.
    #[error("{message}")]
    Backend {
        /// The reason.
        message: String,
        /// The function or global at fault, if that is known.
        symbol: Option<String>,
    },
}

impl Error {
    /// [`Self::Backend`], about no symbol in particular.
    pub fn backend(message: String) -> Self {
        Self::Backend { message, symbol: None }
    }

    /// [`Self::Missing`], about no symbol in particular.
    pub(crate) fn missing(message: String) -> Self {
        Self::Missing { message, symbol: None }
    }

    /// The function or global that it is about, if that is known.
    pub fn symbol(&self) -> Option<&str> {
        match self {
            Self::Translation => None,
            Self::Undefined(symbol) => Some(symbol),
            Self::Missing { symbol, .. } | Self::Backend { symbol, .. } => symbol.as_deref(),
        }
    }
}
