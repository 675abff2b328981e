//! Internal to Warpbound, with no stable API: plans a launch for a loop nest. Knows nothing of MLIR.
//!
//! The reader describes a kernel as a tree of [`Node`]s. [`plan_block`] chooses the block's shape,
//! lays each loop over its threads, and places barriers and buffers. [`plan_grid`] does the same
//! for block loops. Both either succeed in full or refuse, before any IR has changed.

#![forbid(unsafe_code)]

mod block;
mod grid;
mod hazards;
mod layout;
mod nest;
mod shape;

pub use block::{Barrier, BarrierKind, BlockPlan, BlockRequest, Placement, Team, plan_block};
pub use grid::{GridPlan, GridSize, order_between_blocks, plan_grid};
pub use hazards::Dependence;
pub use layout::{Axis, Coverage, Layout, Source};
pub use nest::{Access, Actor, Count, Loop, Mapping, Memory, Node, NodeId, NodeKind, Unit};

/// Why a nest cannot be mapped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The node at fault; `None` for the launch as a whole.
    pub at: Option<NodeId>,
    /// What is wrong.
    pub message: String,
}

fn refuse<T>(at: NodeId, message: String) -> Result<T, Refusal> {
    Err(Refusal { at: Some(at), message })
}

#[cfg(test)]
mod tests;
