//! Where in a nest some code stands.

use crate::{forall::unit_of, site::Site};
use warpbound_ir::Op;
use warpbound_plan::Unit;

/// A place outside all thread loops.
#[derive(Clone, Copy)]
pub struct Level {
    /// Whose iteration it is part of.
    pub unit: Unit,
    /// Whether no spread loop encloses it, so that a block loop can still have the grid.
    pub has_grid: bool,
    /// Whether it is outside the mapped loops of a kernel with many threads, which all run it already.
    pub is_outside: bool,
    /// Whether it is in a cooperative region, all of which every thread runs.
    pub is_cooperative: bool,
}

impl Level {
    /// The outermost code of a site.
    pub fn top_of(site: Site<'_>) -> Self {
        Self { unit: Unit::Block, has_grid: true, is_outside: site.has_many_threads, is_cooperative: false }
    }

    /// The body of a loop that is spread over `unit`.
    pub fn iteration_of(unit: Unit) -> Self {
        Self { unit, has_grid: false, is_outside: false, is_cooperative: false }
    }

    /// Whether `op` is a loop that is spread here. One whose unit is no smaller than its parent's
    /// runs in sequence instead.
    pub fn spreads(self, op: Op<'_>) -> bool {
        unit_of(op).is_some_and(|unit| unit < self.unit || (unit == Unit::Block && self.has_grid))
    }
}
