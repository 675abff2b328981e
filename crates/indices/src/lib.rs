//! Internal to Warpbound, with no stable API: rewrites index arithmetic by its ranges.
//!
//! Index ops that have an expression are not rewritten one by one. Each op that consumes an index
//! gets the cheapest code for that index's simplified expression, and the old ops die. Other
//! integer ops stay in place, made unsigned or narrower where their ranges allow.

#![forbid(unsafe_code)]

mod address;
mod divide;
mod emit;
mod place;
mod rewrite;
mod sums;
mod views;

pub use address::{address_space, descriptor_type, is_llvm_scalar};

use warpbound_analysis::ranges::{Facts, localize_assumptions};
use warpbound_ir::{Op, Position};
use warpbound_target::Target;

/// On an `scf.for`: its counter does not overflow on the last step.
pub const NO_WRAP: &str = "wb.no_wrap";

/// Index math that had to stay 64-bit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wide {
    /// The op that needs it.
    pub position: Option<Position>,
    /// That op's name.
    pub op: String,
    /// Why.
    pub reason: String,
}

/// Optimizes one function. With a target, loads and stores get their addresses too. If it
/// `reports`, returns what stayed wide. With `any_grid`, it assumes nothing of a launch's grid.
pub fn optimize(function: Op<'_>, target: Option<Target>, reports: bool, any_grid: bool) -> Vec<Wide> {
    localize_assumptions(function);
    let facts = if any_grid { Facts::for_any_grid(function) } else { Facts::of(function) };
    let mut emitter = emit::Emitter::new(facts, target, reports);
    for comparison in function.find(|op| op.name() == "arith.cmpi" && Facts::covers(op.operand(0))) {
        if emitter.facts.range(comparison.result(0)).constant().is_none() {
            let sides = [0, 1].map(|i| emitter.facts.expr(comparison.operand(i)));
            sides.into_iter().for_each(|side| emitter.offer(side));
        }
    }
    emitter.rewrite_regions(function);
    function.erase_dead_code();
    emitter.wide.unwrap_or_default()
}
