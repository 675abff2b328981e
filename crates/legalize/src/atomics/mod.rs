//! Atomic updates that no instruction makes.
//!
//! Stock turns a `memref.generic_atomic_rmw` into a compare-and-swap loop, but only a simple one, and
//! not correctly. Before its conversion, `updates` brings each update into the form that it takes.
//! Afterwards, `swap_loops` corrects the loops.

mod small_floats;
mod swap_loops;
mod updates;

pub use small_floats::update_small_floats_as_integers;
pub use swap_loops::repair_swap_loops;
pub(crate) use updates::{generalize, is_product, move_body_out};
