//! Internal to Warpbound, with no stable API beyond what `warpbound` re-exports: runs a module's
//! host code on the CPU, and its kernels in a simulator or on a GPU.
//!
//! [`Entry`] chooses what to run and binds its arguments. [`Executable`] then takes these steps:
//!
//! 1. [`warpbound_host`] lowers host code, after `sequential` if no kernel is to be launched.
//! 2. `translate` takes host and device code to LLVM IR. Device code is linked, and a copy of it
//!    is optimized for the chip.
//! 3. `instrument` makes that call `runtime` for every access, id and barrier, and describes each
//!    such place in `tables`.
//! 4. `jit` loads it, and `runtime` runs it on a `memory` of its own.
//!
//! Host code asks [`warpbound_runtime`] for memory and launches, as in a compiled library. The device
//! behind that is a GPU, or the simulator, whose allocations are out of the host's reach.
//!
//! This crate knows nothing of how code is mapped, planned or lowered, so that it can judge that.

mod abi;
mod data;
mod entry;
mod error;
mod exact_sums;
mod executable;
mod instrument;
mod jit;
mod memory;
mod outcome;
mod profile;
mod runtime;
mod sequential;
mod settings;
mod tables;
mod translate;

pub use data::{Array, ArrayError, Difference, Element, Native, type_name};
pub use entry::{Argument, Bound, Entry, choose, overlapping_arguments};
pub use error::{Error, Fault, FaultKind};
pub use exact_sums::make_sums_exact;
pub use executable::{Executable, Passed};
pub use outcome::{Checked, Launch, Outcome, Traffic};
pub use profile::{
    AccessKind, AccessProfile, KernelProfile, LineProfile, MemoryKind, Profile, Waste, WorstLine,
};
pub use sequential::why_not_sequential;
pub use settings::{DEFAULT_MAX_STEPS, Form, KernelSizes, Mode, Order, Progress, Settings};
