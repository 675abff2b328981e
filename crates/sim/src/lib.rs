//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: runs a module's
//! host code on the CPU, and its kernels in a simulator or through the CUDA driver.
//!
//! `host` and `translate` take MLIR to LLVM IR, `instrument` makes that call `runtime` for every
//! access, id and barrier, and `jit` loads it.

mod argument;
mod array;
mod cuda;
mod element;
mod entry;
mod error;
mod executable;
mod host;
mod instrument;
mod jit;
mod npy;
mod results;
mod runtime;
mod sequential;
mod tables;
mod translate;

pub use argument::Argument;
pub use array::{Array, ArrayError};
pub use element::{Element, Native};
pub use entry::Entry;
pub use error::{Error, Fault, FaultKind};
pub use executable::{Executable, Mode, Outcome, Progress, Settings};
pub use runtime::Launch;
