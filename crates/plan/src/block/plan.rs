//! What planning a block takes and gives.

use super::sharing::Sharing;
use crate::{hazards::Dependence, layout::Layout, mapping::Unit, nest::NodeId};
use rustc_hash::FxHashMap;
use warpbound_target::Limits;

/// What the caller fixes.
#[derive(Clone, Copy, Debug)]
pub struct BlockRequest {
    /// The block's shape, unless it is ours to choose.
    pub shape: Option<[u64; 3]>,
    /// Lanes in a warp.
    pub warp_size: u64,
    /// The chip's limits.
    pub limits: Limits,
    /// Whether the chip can make just one warpgroup's threads meet.
    pub has_named_barriers: bool,
    /// Whether to place barriers for memory dependences.
    pub synchronizes: bool,
    /// Whether a linear loop may be folded over x, y and z: no one else reads the ids.
    pub may_fold: bool,
    /// Shared memory that the launch has already.
    pub shared_bytes: u64,
}

/// Everything that the rewrite needs to know.
#[derive(Clone, Debug, Default)]
pub struct BlockPlan {
    /// Threads along x, y and z.
    pub shape: [u64; 3],
    /// The layout of each loop that is spread. A loop with none runs in sequence.
    pub layouts: FxHashMap<NodeId, Layout>,
    /// How each reduction is shared. One that is not here has only one thread.
    pub sharings: FxHashMap<NodeId, Sharing>,
    /// The warpgroup loops whose iterations run on one warp, so that its threads can meet.
    pub narrowed: Vec<NodeId>,
    /// The barriers to put before nodes.
    pub barriers: FxHashMap<NodeId, Barrier>,
    /// Where each node runs.
    pub placements: FxHashMap<NodeId, Placement>,
    /// All shared memory.
    pub shared_bytes: u64,
    /// Whether the plan is wrong for another warp size.
    pub relies_on_warp_size: bool,
}

impl BlockPlan {
    /// All threads of the block.
    pub fn threads(&self) -> u64 {
        self.shape.iter().product()
    }
}

/// Where a node runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The threads that reach it.
    pub team: Team,
    /// How they meet; `None` for one thread.
    pub meeting: Option<BarrierKind>,
}

/// The threads that run one piece of code together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// The unit whose iteration it is.
    pub unit: Unit,
    /// How many threads work on it; fewer than the unit has if it is narrowed.
    pub threads: u64,
    /// How many teams of this unit a block has at most.
    pub copies: u64,
}

/// A barrier before a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Who meets.
    pub kind: BarrierKind,
    /// Why.
    pub reason: Dependence,
}

/// How threads meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    /// All of the block.
    Block,
    /// One warpgroup, at a barrier of its own.
    Named,
    /// One warp.
    Warp,
}

/// Why a nest cannot be mapped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The node at fault; `None` for the launch as a whole.
    pub at: Option<NodeId>,
    /// What is wrong.
    pub message: String,
}

impl Refusal {
    pub(crate) fn of_node(node: NodeId, message: String) -> Self {
        Self { at: Some(node), message }
    }
}
