//! The two memories of a call. No address is in both.

use crate::{Launch, Result, TENSOR_MAP_BYTES, TensorMap};
use std::time::Duration;

/// What every allocation of a [`Device`] is aligned to.
pub const DEVICE_ALIGNMENT: u64 = 256;

/// One of the two memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Where host code runs.
    Host,
    /// Where kernels run.
    Device,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Host => Self::Device,
            Self::Device => Self::Host,
        }
    }
}

/// The memory that host code runs in: that of this process, or a simulated one.
pub trait Host {
    /// Where these bytes really are, until they are freed.
    fn bytes(&mut self, address: u64, bytes: u64) -> Result<*mut u8>;

    /// Allocates one byte or more, at a multiple of a power of two.
    fn allocate(&mut self, bytes: u64, alignment: u64) -> Result<u64>;

    /// Frees what [`Self::allocate`] gave.
    fn free(&mut self, address: u64) -> Result<()>;

    /// Which memory an address is in, if that is known without asking the device.
    fn side_of(&mut self, address: u64) -> Option<Side>;

    /// Writes to the program's output.
    fn print(&mut self, text: &str);
}

/// One stream of one GPU. All work happens in the order in which it is asked for, and may go on
/// until [`Self::wait`].
pub trait Device {
    /// Allocates one byte or more, at a multiple of [`DEVICE_ALIGNMENT`].
    fn allocate(&mut self, bytes: u64) -> Result<u64>;

    /// [`Self::allocate`], for a copy of the buffer that holds a host address.
    fn allocate_replica(&mut self, _original: u64, bytes: u64) -> Result<u64> {
        self.allocate(bytes)
    }

    /// Frees an allocation, after the work so far.
    fn free(&mut self, address: u64) -> Result<()>;

    /// Whether an address is in device memory, whoever allocated it.
    fn holds(&mut self, address: u64) -> bool;

    /// Copies from the host.
    ///
    /// # Safety
    /// The bytes must be readable until the next wait.
    unsafe fn upload(&mut self, to: u64, from: *const u8, bytes: usize) -> Result<()>;

    /// Copies to the host.
    ///
    /// # Safety
    /// The bytes must be writable until the next wait.
    unsafe fn download(&mut self, to: *mut u8, from: u64, bytes: usize) -> Result<()>;

    /// Copies within the device.
    fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<()>;

    /// Writes a pattern of 1, 2 or 4 bytes `count` times.
    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<()>;

    /// A copy of the constant at a host address, and as well aligned. The device owns the copy, and
    /// may give it again in later calls.
    ///
    /// # Safety
    /// The bytes must be readable.
    unsafe fn constant(&mut self, address: u64, from: *const u8, bytes: usize) -> Result<u64>;

    /// Lets kernels use the host memory at an address, and gives the address that they know it by.
    ///
    /// # Safety
    /// The bytes at `real` must stay allocated until [`Self::unshare`].
    unsafe fn share(&mut self, address: u64, real: *mut u8, bytes: usize) -> Result<u64>;

    /// Undoes [`Self::share`]. No work is under way.
    fn unshare(&mut self, address: u64, real: *mut u8) -> Result<()>;

    /// The bytes that its kernels take a map for.
    fn encode_tensor_map(&mut self, map: &TensorMap) -> Result<[u8; TENSOR_MAP_BYTES]>;

    /// Starts a kernel. Gives how long it took, if it was timed.
    fn launch(&mut self, launch: &Launch<'_>) -> Result<Option<Duration>>;

    /// Waits for all work so far.
    fn wait(&mut self) -> Result<()>;

    /// Which of the machine's GPUs it is.
    fn ordinal(&self) -> u64 {
        0
    }
}
