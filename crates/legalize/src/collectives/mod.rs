//! The `gpu` dialect's shuffles and reductions, in terms of `simt`.
//!
//! Stock lowers each of them for some types and chips only. Here all are built from
//! `simt.shuffle_idx`, which has one meaning on every chip.

mod callees;
mod combiner;
mod first_lane;
mod reaching;
mod reductions;
mod shuffles;
mod warp;

pub use first_lane::run_on_first_lane;
pub use reaching::derive_lane_masks;
pub use reductions::{all_reduce, subgroup_reduce};
pub use shuffles::{broadcast, rotate, shuffle};
pub use warp::BUTTERFLY;
