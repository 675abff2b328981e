//! Internal to Warpbound, with no stable API: which loops of a nest are parallel, and how to spread
//! them over a GPU. Knows nothing of MLIR.
//!
//! A [`Nest`] is a list of statements, each with the loops around it and its accesses to memory.
//! `dependence` asks whether two accesses may meet in different iterations, as a system of linear
//! constraints for the `solver`. The `planner` tries the ways to reorder, split and spread the loops
//! that those answers allow, and keeps the one that `cost` likes best: a [`Schedule`].

#![forbid(unsafe_code)]

mod cost;
mod dependence;
mod nest;
mod planner;
mod schedule;
mod solver;
mod sum;
#[cfg(test)]
mod tests;

pub use cost::BLOCK_THREADS;
pub use dependence::{Assumption, Assumptions, Conflict};
pub use nest::{
    Access, AccessId, Buffer, BufferId, Carrying, Depths, Loop, LoopId, Nest, Order, Part, PartId, Product,
    Shape, Statement, StatementId, Variable, VariableId,
};
pub use planner::schedule;
pub use schedule::{Form, Hindrance, PartPlan, Place, Schedule, Step, Units};
pub use sum::{Constraint, Sum};
