//! Internal to Warpbound, with no stable API: rewrites ops that stock lowers wrongly or not at all.

#![forbid(unsafe_code)]
#![allow(missing_docs)] // TEMPORARY

pub mod atomics;
mod collectives;
pub mod numbers;
pub mod prepare;
pub mod screen;
mod switches;
mod vectors;
pub mod views;

pub use atomics::repair_swap_loops;
pub use prepare::{expand_own, expand_structured, is_structured_affine, prepare_for_cpu, structured_passes};
pub use screen::{check_dynamic_shared, check_lowerable, check_types};
pub use views::spell_out as spell_out_views;
