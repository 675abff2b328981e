//! What a run leaves behind.

use crate::{data::Array, profile::Profile};
use std::time::Duration;
use warpbound_ir::captured::Diagnostic;

/// What a run leaves behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Each argument as the program left it.
    pub arguments: Vec<Array>,
    /// What the entry function returned.
    pub results: Vec<Array>,
    /// The launches, in order.
    pub launches: Vec<Launch>,
    /// What the simulated device was asked to hold and to copy. A run on a GPU counts nothing.
    pub traffic: Traffic,
    /// What the simulated warps did, if the run was profiled.
    pub profile: Option<Profile>,
    /// What host code has printed, and in the simulator its kernels too.
    pub printed: String,
    /// What host code has printed with the runner's utilities, unless it has read a clock.
    #[doc(hidden)]
    pub repeatable_text: Option<String>,
    /// What lowering had to say.
    pub warnings: Vec<Diagnostic>,
    /// What the run was found to agree with, if it was checked.
    pub checked: Option<Checked>,
}

/// A launch that took place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Blocks along x, y and z.
    pub grid: [u64; 3],
    /// Threads of a block along x, y and z.
    pub block: [u64; 3],
    /// How long the kernel took on a GPU, if it was timed.
    pub time: Option<Duration>,
}

/// What passes between host and device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes copied to the device.
    pub uploaded_bytes: u64,
    /// The bytes copied to the host.
    pub downloaded_bytes: u64,
    /// How often the host waited for the device.
    pub waits: u64,
    /// The most bytes that host code had allocated on the device at one time.
    pub most_device_bytes: u64,
}

/// What a check has compared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checked {
    /// The results, with those of the source's sequential meaning.
    AgainstSequential,
    /// The kernels before and after LLVM's optimizer, and in two orders of blocks and threads.
    AgainstItself {
        /// Why the code has no sequential meaning.
        reason: String,
    },
}
