//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: runs a module's
//! host code on the CPU, and its kernels in a simulator or through the CUDA driver.
//!
//! `host` and `translate` take MLIR to LLVM IR, `instrument` makes that call `runtime` for every
//! access, id and barrier, and `jit` loads it.

mod abi;
mod cuda;
mod data;
mod entry;
mod error;
mod executable;
mod host;
mod instrument;
mod jit;
mod runtime;
mod sequential;
mod tables;
mod translate;

pub use data::{Array, ArrayError, Element, Native};
pub use entry::{Argument, Bound, Entry};
pub use error::{Error, Fault, FaultKind};
pub use executable::{Executable, Mode, Outcome, Progress, Settings};
pub use runtime::Launch;
