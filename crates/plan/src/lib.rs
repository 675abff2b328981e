//! Internal to Warpbound, with no stable API: plans a launch for a loop nest. Knows nothing of MLIR.
//!
//! The caller describes a kernel as a tree of [`Node`]s. [`plan_block`] chooses the block's shape,
//! lays each loop over its threads, and places barriers and buffers. [`plan_grid`] lays a block
//! loop over the grid, and [`order_between_blocks`] says whether that would break a dependence.
//! Each either succeeds in full or refuses, before any IR has changed.

#![forbid(unsafe_code)]

mod between_blocks;
mod block;
mod fold;
mod grid;
mod hazards;
mod layout;
mod mapping;
mod nest;

pub use between_blocks::{Surroundings, order_between_blocks};
pub use block::{
    Barrier, BarrierKind, BlockPlan, BlockRequest, Placement, Refusal, Sharing, Team, plan_block,
};
pub use grid::{GridPlan, GridRequest, GridSize, plan_grid};
pub use hazards::Dependence;
pub use layout::{Axis, Coverage, Layout, Source};
pub use mapping::{Count, Dim, Mapping, Unit};
pub use nest::{Access, AccessKind, Actor, Control, Loop, Memory, Node, NodeId, NodeKind, Reduction};

#[cfg(test)]
mod tests;
