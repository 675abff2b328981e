//! What the instrumenter tells the runtime about a program.

mod asynchronous;
mod exchanges;
mod fences;
mod marks;
mod matrices;
mod meetings;
mod promises;
mod registers;

pub use asynchronous::{
    ASYNC_OPERANDS, Arrival, AsyncOp, BulkCopy, ClusterOp, LeftFactor, MbarrierOp, Queue, SharedFactor,
    WarpgroupOp, WarpgroupProduct,
};
pub use exchanges::{Exchange, Missing, Pattern};
pub use fences::{Fence, Scope, Signal};
pub use marks::{Mark, Work};
pub use matrices::{Factor, Fragment, Holder, MatrixArithmetic, MatrixOp, Numbers, Product, Rows, Transfer};
pub use meetings::{Awaited, LaneOp, MEETING_OPERANDS, Meeting, Reduction, Shuffle, Vote};
pub use promises::{Arithmetic, FlaggedOp, StepFlags, ValueRange, WrapFlags};
pub use registers::{Disclaimed, Register};

use crate::error::FaultKind;
use std::ops::RangeInclusive;
use warpbound_ir::Position;
use warpbound_ops::Space;

/// An index in [`Tables::sites`].
pub type SiteId = u32;

/// Stands for a site where the runtime works before or after the program.
pub const NOWHERE: SiteId = SiteId::MAX;

/// All that is known of a program apart from its code.
#[derive(Default)]
pub struct Tables {
    /// Places in the source, which the other tables refer to by index.
    pub positions: Vec<Position>,
    /// Within a function, sites are numbered in the order in which a warp would reach them.
    pub sites: Vec<Site>,
    /// Of all device modules.
    pub kernels: Vec<Kernel>,
    /// Of host and device code. They are the first allocations of a run, in this order.
    pub globals: Vec<Global>,
    /// What the sites of [`LaneOp::Matrix`] do.
    pub matrix_ops: Vec<MatrixOp>,
    /// Each `wgmma` of the code.
    pub warpgroup_products: Vec<WarpgroupProduct>,
    /// Whether any operation needs the blocks of a cluster to run at the same time.
    pub joins_clusters: bool,
    /// An upper bound on the native stack frame of any function, in bytes.
    pub largest_frame: usize,
    /// Whether the kernels are on a real GPU, whose addresses host code then holds.
    pub runs_on_gpu: bool,
    /// Whether the optimized kernels have marks for a profile.
    pub is_profiled: bool,
}

impl Tables {
    pub fn add_site(&mut self, position: Option<usize>, role: Role) -> SiteId {
        let id = self.sites.len() as SiteId;
        self.sites.push(Site { position, role });
        id
    }

    /// Where a site is in the source.
    pub fn position(&self, site: SiteId) -> Option<Position> {
        let index = self.sites.get(site as usize)?.position?;
        self.positions.get(index).cloned()
    }
}

/// A place where compiled code calls the runtime.
pub struct Site {
    /// An index in [`Tables::positions`].
    pub position: Option<usize>,
    /// What happens there.
    pub role: Role,
}

/// What the runtime needs to know about a site, beyond the operands of the call.
pub enum Role {
    /// Nothing.
    Plain,
    /// A load, store or atomic.
    Access {
        access: Access,
        /// What the address must be a multiple of: a power of two.
        align: u64,
        /// The address space of the pointer.
        space: Space,
        /// Only an atomic access has one.
        signal: Option<Signal>,
    },
    /// An asynchronous operation, or a wait for some.
    Async(AsyncOp),
    /// A fence.
    Fence(Fence),
    /// A value that is annotated with a range.
    Range(ValueRange),
    /// Arithmetic that promises something by a flag.
    Flags(FlaggedOp),
    /// A `getelementptr` that does.
    PointerStep(StepFlags),
    /// A thread asks about itself.
    Register(Register),
    /// A thread waits for others.
    Meeting(Meeting),
    /// A thread of profiled code says where it is.
    Mark(Mark),
    /// What to report if the site's condition holds.
    Fault { kind: FaultKind, message: String },
}

/// How memory is touched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    /// Whether it may change the bytes.
    pub writes: bool,
    /// Two atomic accesses never race.
    pub atomic: bool,
}

impl Access {
    pub const READ: Self = Self { writes: false, atomic: false };
    pub const WRITE: Self = Self { writes: true, atomic: false };
    pub const ATOMIC_UPDATE: Self = Self { writes: true, atomic: true };

    /// For messages.
    pub fn name(self) -> &'static str {
        match self {
            Self { atomic: false, writes: false } => "read",
            Self { atomic: false, writes: true } => "write",
            Self { atomic: true, writes: false } => "atomic read",
            Self { atomic: true, writes: true } => "atomic write",
        }
    }
}

/// A kernel, and what it declares about its launches.
pub struct Kernel {
    /// The name of its `gpu.module`.
    pub module: String,
    /// Its name there.
    pub name: String,
    /// An index in [`Tables::positions`].
    pub position: Option<usize>,
    /// How many it has. Each takes one slot of a launch.
    pub parameters: usize,
    /// The only block that it allows.
    pub exact_block: Option<[i64; 3]>,
    /// How many threads a block may have.
    pub threads: RangeInclusive<i64>,
    /// The most blocks along each axis.
    pub largest_grid: Option<[i64; 3]>,
    /// The only cluster that it allows, which a launch need not repeat.
    pub exact_cluster: Option<[i64; 3]>,
    /// The layout of the packets that describe a launch to it, on a chip that has them.
    pub code_object_version: Option<u32>,
}

/// A global variable.
pub struct Global {
    /// As in the source.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// Whether it belongs to device code.
    pub is_on_device: bool,
    /// Where it lives.
    pub storage: Storage,
    /// What its address has beyond a round one, so that it has exactly the alignment that it declares.
    pub skew: u64,
    /// Of the code that it belongs to, which was instrumented as one module.
    pub first_site: SiteId,
}

/// Where a global lives, and what it holds at first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// In ordinary memory, with contents that the loaded code has under [`crate::abi::global_symbol`].
    Initialized,
    /// In ordinary memory.
    Uninitialized,
    /// In each block's shared memory.
    Shared,
    /// Likewise, with a size that each launch gives.
    DynamicShared,
}
