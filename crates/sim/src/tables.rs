//! What the instrumenter tells the runtime about a program.

use crate::FaultKind;
use warpbound_ir::Position;

pub use crate::abi::{LAUNCH_SLOTS, SLOT_BYTES, Slot};

#[derive(Default)]
pub struct Tables {
    pub positions: Vec<Position>,
    /// Within a function, sites are numbered in the order in which a warp would reach them.
    pub sites: Vec<Site>,
    pub kernels: Vec<Kernel>,
    /// Each global is the allocation of its index plus one.
    pub globals: Vec<Global>,
    /// An upper bound on the native stack frame of any function.
    pub largest_frame: usize,
}

impl Tables {
    pub fn position(&self, site: u32) -> Option<Position> {
        self.positions.get(self.sites.get(site as usize)?.position?).cloned()
    }
}

/// A place where compiled code calls the runtime.
pub struct Site {
    pub position: Option<usize>,
    pub role: Role,
}

pub enum Role {
    Plain,
    Access {
        access: Access,
        align: u64,
        /// The address space of the pointer.
        space: u32,
    },
    /// The `count` values from `first` up, wrapping at `bits`.
    Range {
        name: String,
        first: i64,
        count: u64,
        bits: u32,
    },
    Flags {
        op: Arithmetic,
        flags: Flags,
        bits: u32,
        result_bits: u32,
    },
    /// A `getelementptr` with these flags.
    PointerStep {
        in_bounds: bool,
        nuw: bool,
    },
    Register(Register),
    Meeting(Meeting),
    Fault(FaultKind, String),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub writes: bool,
    pub atomic: bool,
}

impl Access {
    pub const READ: Self = Self { writes: false, atomic: false };
    pub const WRITE: Self = Self { writes: true, atomic: false };

    pub fn name(self) -> &'static str {
        match (self.atomic, self.writes) {
            (false, false) => "read",
            (false, true) => "write",
            (true, false) => "atomic read",
            (true, true) => "atomic write",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Shl,
    Trunc,
    Zext,
    Or,
}

#[derive(Clone, Copy)]
pub struct Flags {
    pub nuw: bool,
    pub nsw: bool,
}

/// What a thread can ask about itself. The numbers are dimensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    ThreadId(usize),
    BlockSize(usize),
    BlockId(usize),
    GridSize(usize),
    ClusterId(usize),
    ClusterCount(usize),
    IdInCluster(usize),
    ClusterSize(usize),
    LastIdInCluster(usize),
    RankInCluster,
    BlocksInCluster,
    LaneId,
    WarpId,
    WarpSize,
    /// The lanes below, at and above this one, as each is chosen.
    LaneMask([bool; 3]),
    DispatchPacket,
    ImplicitArguments,
}

/// The inputs that an AMD function can do without, by what follows `amdgpu-no-`.
pub const AMD_INPUTS: [(Register, &str); 11] = [
    (Register::ThreadId(0), "workitem-id-x"),
    (Register::ThreadId(1), "workitem-id-y"),
    (Register::ThreadId(2), "workitem-id-z"),
    (Register::BlockId(0), "workgroup-id-x"),
    (Register::BlockId(1), "workgroup-id-y"),
    (Register::BlockId(2), "workgroup-id-z"),
    (Register::ClusterId(0), "cluster-id-x"),
    (Register::ClusterId(1), "cluster-id-y"),
    (Register::ClusterId(2), "cluster-id-z"),
    (Register::DispatchPacket, "dispatch-ptr"),
    (Register::ImplicitArguments, "implicitarg-ptr"),
];

/// An operation at which a thread waits for others. Its operands are the intrinsic's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    /// Operands: id, thread count or 0 for the block, predicate.
    Barrier(Vote),
    /// NVIDIA's, among the lanes that the first operand names.
    Masked(LaneOp),
    /// Among the lanes that get there together.
    Convergent(LaneOp),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    Ballot,
    Count,
    All,
    Any,
    Same,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneOp {
    /// The end of a loop's turn, where lanes wait for each other and do nothing.
    Reconverge,
    Sync,
    ActiveMask,
    Vote(Vote),
    Shuffle(Shuffle),
    Reduce(Reduction),
    ReadFirst,
    ReadLane,
    Permute,
    OtherHalf,
    EndWave,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
}

pub struct Kernel {
    pub module: String,
    pub name: String,
    pub position: Option<usize>,
    /// For each parameter, whether it is a pointer.
    pub parameters: Vec<bool>,
    pub exact_block: Option<[i64; 3]>,
    /// Inclusive bounds on the threads of a block.
    pub threads: (i64, i64),
    pub largest_grid: Option<[i64; 3]>,
    pub exact_cluster: Option<[i64; 3]>,
    pub code_object_version: u32,
}

pub struct Global {
    pub name: String,
    pub bytes: u64,
    pub shared: bool,
    pub initialized: bool,
}
