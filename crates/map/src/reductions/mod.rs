//! Reductions: sharing an `scf.parallel` among a unit's threads, and checking a `gpu.all_reduce`.

mod joining;
mod reached;
mod shared;

pub use joining::Threads;
pub use reached::check_reductions;
pub use shared::SharedReduction;
