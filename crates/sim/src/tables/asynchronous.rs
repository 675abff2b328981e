//! The operations that start work which goes on by itself, those that wait for it, and those of clusters.
//!
//! An address in shared memory is a pointer, or the 32 bits that PTX has for it.

use super::{Fragment, Numbers};
use warpbound_target::matrix::{Shape, warpgroup::Major};

/// How many words such an operation takes at most. Those that it does not have are zero.
pub const ASYNC_OPERANDS: usize = 9;

/// One of NVIDIA's asynchronous operations. Each names its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AsyncOp {
    /// `cp.async`: the target, the source, and how many of the bytes are read. The rest become zero.
    Copy {
        bytes: u64,
    },
    /// Makes a group of the thread's operations that are in none yet.
    Commit(Queue),
    /// Waits for the thread's groups: how many of the latest may go on.
    Wait(Queue),
    /// Waits for all of the thread's `cp.async`, in a group or not.
    WaitForAllCopies,
    /// The mbarrier's address, and a number.
    Mbarrier(MbarrierOp),
    /// The state that an arrival gave. It gives how many arrivals were missing then.
    PendingCount,
    /// The address in shared memory, that of the mbarrier, that of the other side or of its tensor map, a
    /// mask of blocks, and then the number of bytes or the coordinates.
    Bulk(BulkCopy),
    /// Lets bulk copies and `wgmma` see the stores to shared memory that are ordered before it.
    ProxyFence,
    Cluster(ClusterOp),
    /// `bar.arrive`: a named barrier's id and count.
    ArriveAtNamedBarrier,
    /// All threads of a warpgroup run it together.
    Warpgroup(WarpgroupOp),
    /// Gives a number for the warpgroup's latest product, which is not zero.
    LatestProduct,
    /// Such a number, or zero. A result of that product is about to be used.
    UseProduct,
    /// A prefetch, or a fence for what the simulator does not cache.
    Hint,
}

impl AsyncOp {
    /// Whether it needs the blocks of a cluster to run at the same time.
    pub fn joins_cluster(self) -> bool {
        matches!(self, Self::Cluster(_) | Self::Bulk(BulkCopy { is_multicast: true, .. }))
    }
}

/// The operations of a thread that are put in groups together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Queue {
    /// `cp.async`.
    Copies,
    /// Bulk copies to global memory.
    BulkStores,
    /// Only their reading of shared memory. These have the same groups.
    BulkReads,
}

/// What is done to an mbarrier. Each says what its number is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MbarrierOp {
    /// How many arrivals each phase takes.
    Init,
    Invalidate,
    Arrive(Arrival),
    /// How many more bytes the phase waits for.
    Expect,
    /// How many of those have come.
    Complete,
    /// The phase also waits for the thread's `cp.async` so far.
    AwaitCopies {
        /// Whether their end is one of the arrivals that the phase takes.
        counts_as_arrival: bool,
    },
    /// The parity of a phase, or the state that an arrival in it gave. It gives whether that has ended.
    Test,
    /// Likewise, but it waits for that.
    Wait,
}

/// An arrival at an mbarrier. Its number is how many arrivals it stands for, unless it expects bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    /// Whether its number is that of [`MbarrierOp::Expect`].
    pub expects_bytes: bool,
    /// Whether later phases take that many arrivals fewer.
    pub drops_out: bool,
    /// Whether it promises not to end the phase.
    pub never_completes: bool,
    /// Whether it is ordered after the thread's earlier accesses.
    pub releases: bool,
}

/// A copy by the tensor memory accelerator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BulkCopy {
    /// Whether it goes to global memory and joins a group. Otherwise an mbarrier counts its bytes.
    pub is_store: bool,
    /// How many coordinates its tile has; `None` for a run of bytes.
    pub rank: Option<usize>,
    /// Whether it goes to the same place in each block of the mask.
    pub is_multicast: bool,
}

/// What the blocks of a cluster do together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClusterOp {
    Arrive {
        releases: bool,
    },
    Wait,
    /// `mapa`: an address in shared memory, and the rank of a block. It gives the same place there.
    Map,
    /// An address in shared memory. It gives the rank of its block.
    RankOf,
}

/// What the threads of a warpgroup do together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarpgroupOp {
    /// Lets products use the registers as they are now.
    Fence,
    Commit,
    /// How many of the latest groups may go on.
    Wait,
    /// `setmaxnreg`, whose registers the simulator does not count.
    ResizeRegisters,
    /// The product at this index of the tables: the descriptors of A and B, and whether C is added.
    Multiply(usize),
}

/// `wgmma`.
pub struct WarpgroupProduct {
    pub shape: Shape,
    pub a: LeftFactor,
    pub b: SharedFactor,
    pub c: Fragment,
    pub d: Fragment,
    /// Whether an integer that does not fit becomes the nearest that does.
    pub saturates: bool,
}

/// Where A is.
pub enum LeftFactor {
    Shared(SharedFactor),
    Registers(Fragment),
}

/// A factor that a descriptor names.
#[derive(Clone, Copy)]
pub struct SharedFactor {
    pub numbers: Numbers,
    pub major: Major,
    pub is_negated: bool,
}
