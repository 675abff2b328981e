//! What host code asks of whatever runs its kernels.

use crate::{
    abi::{LAUNCH_SLOTS, Slot},
    error::Error,
    memory::Memory,
    tables::{Kernel, SiteId},
};
use std::{cell::RefMut, time::Duration};
use warpbound_target::Target;

/// Where kernels run: in the simulator, or on a GPU.
pub trait Device {
    /// The chip whose limits its launches must keep to.
    fn target(&self) -> Target;

    /// Runs a launch, which is known to be legal, to its end. Gives how long the kernel took, if
    /// it was timed.
    fn launch(&mut self, request: &Request<'_>, host: &dyn Host) -> Result<Option<Duration>, Error>;
}

/// What a device may ask of the code that launches on it.
pub trait Host {
    /// The memory that a kernel's pointers point into, and in which it leaves its results.
    fn memory(&self) -> RefMut<'_, Memory>;
}

/// A launch that host code asks for.
pub struct Request<'r> {
    /// The kernel's index in the program's tables.
    pub index: usize,
    /// Its entry there.
    pub kernel: &'r Kernel,
    pub shape: Shape,
    /// One for each of the kernel's parameters.
    pub arguments: &'r [Slot],
    /// Where it is asked for.
    pub site: SiteId,
}

/// The sizes of a launch along x, y and z, as host code gives them.
#[derive(Clone, Copy)]
pub struct Shape {
    /// In blocks.
    pub grid: [i64; 3],
    /// In threads.
    pub block: [i64; 3],
    /// In blocks.
    pub cluster: Option<[i64; 3]>,
    /// For each block.
    pub dynamic_shared_bytes: u32,
}

impl Shape {
    /// Reads the slots that come before a kernel's arguments.
    pub fn read(slots: &[Slot; LAUNCH_SLOTS]) -> Self {
        let [grid_x, grid_y, grid_z, block_x, block_y, block_z, cluster @ .., dynamic_shared_bytes] =
            slots.each_ref().map(|slot| slot.word as i64);
        Self {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            cluster: (cluster != [0; 3]).then_some(cluster),
            dynamic_shared_bytes: dynamic_shared_bytes as u32,
        }
    }

    /// The cluster that a launch of `kernel` has: this one's, the kernel's own, or a single block.
    pub fn cluster_for(&self, kernel: &Kernel) -> [i64; 3] {
        self.cluster.or(kernel.exact_cluster).unwrap_or([1; 3])
    }
}

/// The sizes of a legal launch, which fit in 32 bits.
pub fn narrowed(sizes: [i64; 3]) -> [u32; 3] {
    sizes.map(|size| size as u32)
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
