//! The operations at which a thread waits for others.

use super::Exchange;

use super::WarpgroupOp;

/// How many words a thread brings to a meeting. Those that the operation does not have are zero.
pub const MEETING_OPERANDS: usize = 4;

/// An operation at which a thread waits for others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    /// Operands: the barrier's id, its thread count or 0 for the block, and a predicate to vote on.
    Barrier(Vote),
    /// NVIDIA's, among the lanes that the first operand names. The operation's own operands follow.
    Masked(LaneOp),
    /// Among the lanes that get there together.
    Convergent(LaneOp),
    /// Among all threads of a warpgroup, with the operation's own operands.
    Warpgroup(WarpgroupOp),
    /// The second half of a cluster's barrier.
    Cluster,
    /// Operand: the mbarrier's address.
    Mbarrier(Awaited),
}

/// What a thread waits for at an mbarrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// The end of its phase.
    Phase,
    /// The same, but only until the other threads have had a turn.
    PhaseForATurn,
    /// Its `init`.
    SetUp,
}

/// What becomes of one predicate from each thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    /// How many are true.
    Count,
    All,
    Any,
    /// Whether all are alike.
    Same,
}

/// What the lanes of a warp do together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneOp {
    /// The end of a loop's turn, where lanes wait for each other and do nothing.
    Reconverge,
    /// Orders their accesses to memory.
    Sync,
    /// Gives a bit for each lane that takes part.
    ActiveMask,
    /// Takes a predicate, and gives a bit for each lane where it is true.
    Ballot,
    /// Gives the first lane that takes part, and above that whether it is this one.
    Elect,
    /// Takes a predicate.
    Vote(Vote),
    /// NVIDIA's `shfl`. Takes a value, a lane or distance, and a control word.
    Shuffle(Shuffle),
    /// Takes a 32-bit value.
    Reduce(Reduction),
    /// Takes a value, and gives the first lane's.
    ReadFirst,
    /// Takes a value and a lane, and gives that lane's.
    ReadLane,
    /// AMD's `ds_bpermute`. Takes the byte address of a lane and a value, and gives that lane's.
    Permute,
    /// Takes a value, and gives that of the same lane in the other half of a wave of 64.
    OtherHalf,
    /// One of AMD's, which says what it takes.
    Exchange(Exchange),
    /// Takes an index in [`super::Tables::matrix_ops`]. It waits until every lane of the warp takes part.
    Matrix,
    /// Ends every lane of the wave, whether it takes part or not.
    EndWave,
}

/// How a shuffle's operand names the lane to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// How the lanes' values are combined.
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
