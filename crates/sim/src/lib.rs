//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: runs a module's
//! host code on the CPU, and its kernels in a simulator or through the CUDA driver.
//!
//! [`Entry`] chooses what to run and binds its arguments. [`Executable`] then takes these steps:
//!
//! 1. `host` lowers host code with stock passes, after `sequential` if no kernel is to be launched.
//! 2. `translate` takes host and device code to LLVM IR. Device code is linked, and a copy of it
//!    is optimized for the chip.
//! 3. `instrument` makes that call `runtime` for every access, id and barrier, and describes each
//!    such place in `tables`.
//! 4. `jit` loads it, and `runtime` runs it on a `memory` of its own.
//!
//! Each launch goes to a `device`: the simulator in `runtime`, or a GPU in `cuda`.
//!
//! This crate knows nothing of how code is mapped, planned or lowered, so that it can judge that.

mod abi;
mod cuda;
mod data;
mod device;
mod entry;
mod error;
mod executable;
mod host;
mod instrument;
mod jit;
mod memory;
mod runtime;
mod sequential;
mod settings;
mod tables;
mod translate;

pub use data::{Array, ArrayError, Difference, Element, Native, type_name};
pub use device::Launch;
pub use entry::{Argument, Bound, Entry};
pub use error::{Error, Fault, FaultKind};
pub use executable::{Checked, Executable, Outcome};
pub use sequential::why_not_sequential;
pub use settings::{DEFAULT_MAX_STEPS, Form, KernelSizes, Mode, Order, Progress, Settings};
