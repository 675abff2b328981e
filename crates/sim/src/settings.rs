//! What the caller chooses about a run, and hears during it.

use std::sync::Arc;
use warpbound_target::Target;

/// The limit on the steps of a run that has small buffers, and is given no other.
pub const DEFAULT_MAX_STEPS: u64 = 1_000_000_000;

/// What a module is taken to mean.
#[derive(Clone, Copy)]
pub enum Mode {
    /// A source module, with every loop run in sequence.
    Sequential,
    /// A lowered module, in the simulator.
    Simulated {
        /// The chip that it was lowered for.
        target: Target,
        /// Whether a broken `nuw`, `nsw`, `nneg` or `disjoint` flag is a fault.
        checks_flags: bool,
        /// Whether a run of the optimized kernels gives a profile.
        is_profiled: bool,
    },
    /// A lowered module, on the first GPU of its vendor's driver.
    Gpu(Target),
}

/// Which form of its kernels a run launches. A GPU has only the optimized one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As they are lowered, with every check.
    Lowered,
    /// After LLVM's optimizer for the chip, as they are emitted. The optimizer may move a read or
    /// an instruction to where its result is not used, so races and flags are not checked.
    Optimized,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken, which count against the limit.
    pub steps: u64,
    /// The launches begun.
    pub launches: usize,
    /// The finished blocks of the latest launch.
    pub blocks_done: u64,
    /// All blocks of the latest launch.
    pub blocks: u64,
}

/// The sizes to launch a kernel with.
#[derive(Clone, Copy)]
pub struct KernelSizes {
    /// Blocks in the grid.
    pub grid: [u64; 3],
    /// Threads in a block.
    pub block: [u64; 3],
}

/// The order in which the simulator runs the blocks of a launch, and the threads of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// From the lowest id up.
    #[default]
    Forward,
    /// From the highest id down.
    Reversed,
}

impl Order {
    /// The index of the one among `count` whose turn comes after `earlier` others.
    #[inline]
    pub(crate) fn index(self, earlier: u64, count: u64) -> u64 {
        match self {
            Self::Forward => earlier,
            Self::Reversed => count - 1 - earlier,
        }
    }
}

/// What may differ between runs of one executable.
#[derive(Clone)]
pub struct Settings {
    /// The most loop turns, calls, accesses and waits, of all threads together. By default it
    /// grows with the memory in use, from [`DEFAULT_MAX_STEPS`].
    pub max_steps: Option<u64>,
    /// The grid and block, if the entry is a kernel.
    pub launch: Option<KernelSizes>,
    /// The dynamic shared memory, if the entry is a kernel.
    pub dynamic_shared_bytes: u32,
    /// Whether the simulator has the memref arguments in device memory, as a library's caller may.
    pub arguments_on_device: bool,
    /// Which blocks and threads the simulator runs first.
    pub order: Order,
    /// Whether the simulator looks for races.
    pub finds_races: bool,
    /// Whether, if it does not, it shares the blocks of a long launch among the CPU's cores.
    pub uses_all_cores: bool,
    /// How often to time each launch on a GPU.
    pub timed_runs: u32,
    /// Called now and then.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}
