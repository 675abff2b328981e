//! Internal to Warpbound, with no stable API: rewrites index arithmetic by its ranges.
//!
//! Index ops that have an expression are not rewritten one by one. Each op that consumes an index
//! gets the cheapest code for that index's simplified expression, and the old ops die. Other
//! integer ops stay in place, made unsigned or narrower where their ranges allow.
//!
//! One `Emitter` does the work, and each file adds a part of it. From the top down:
//!
//! - `rewrite` walks the function; `narrow` and `access` rewrite single ops.
//! - `runs` joins accesses to neighbouring elements, and `pairs` packs the 16-bit math on what they load.
//! - `address` computes the pointer of an access, from a `layout` and a `descriptor`.
//! - `emit` gives code for an expression, with `sums`, `remainders` and `divide`.
//! - `emitter` creates single ops, and `places` decides where each goes.
//!
//! `tuning` holds all that differs between vendors, and `wide` reports what stayed 64-bit.

#![forbid(unsafe_code)]

mod access;
mod address;
mod assumptions;
mod descriptor;
mod divide;
mod emit;
mod emitter;
mod field;
mod layout;
mod narrow;
mod pairs;
mod places;
mod registers;
mod remainders;
mod report;
mod rewrite;
mod runs;
mod sums;
mod terms;
mod tuning;
mod wide;

pub use access::is_llvm_scalar;
pub use descriptor::{address_space, descriptor_type};
pub use field::Field;
pub use narrow::NO_WRAP;
pub use report::{Cause, Wide};

use emitter::Emitter;
use tuning::Tuning;
use warpbound_analysis::ranges::Facts;
use warpbound_ir::Op;
use warpbound_target::Target;

/// How to optimize.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// With a target, loads and stores get their addresses too.
    pub target: Option<Target>,
    /// Whether to find out what stays 64-bit, and why.
    pub reports: bool,
    /// Whether to assume nothing of a launch's grid.
    pub any_grid: bool,
}

/// Optimizes one function. Returns what stayed wide, if the options ask for that.
pub fn optimize_function(function: Op<'_>, options: Options) -> Vec<Wide> {
    let tuning = options.target.map(Tuning::of);
    if let Some(tuning) = tuning {
        runs::unroll_short_loops(function, tuning);
    }
    assumptions::localize(function);
    let facts = if options.any_grid { Facts::for_any_grid(function) } else { Facts::of(function) };
    let mut emitter = Emitter::new(facts, tuning, options.reports.then(Vec::new));
    emitter.offer_compared_sums(function);
    emitter.rewrite_regions(function);
    pairs::pack(&emitter.runs.loaded);
    function.erase_dead_code();
    emitter.wide.unwrap_or_default()
}
