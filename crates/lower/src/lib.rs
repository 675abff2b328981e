//! Internal to Warpbound, with no stable API: lowers device modules to NVVM and ROCDL.
//!
//! [`Lowering`] has the steps. It first lowers what must never be left to stock: lane ops
//! (`lanes`), ids (`ids`), math that needs no library (`library`), and functions (`abi`). The other
//! ops of a module then take one of two routes: `direct` converts them in one walk if it knows them
//! all, and otherwise they go through `stock`'s conversion.
//!
//! All that differs between vendors is behind the trait in `backend`, which `nvvm` and `rocdl`
//! implement.

#![forbid(unsafe_code)]

mod abi;
mod aliases;
mod assertions;
mod backend;
mod direct;
mod emit;
mod exits;
mod finish;
mod ids;
mod lanes;
mod library;
mod lines;
mod lowering;
mod math;
mod missing;
mod nvvm;
mod rocdl;
mod stock;
mod types;

pub use abi::{ARENA_BYTES, Arena, align_viewed_buffers, make_arenas};
pub use aliases::{erase_promises, mark_isolated};
pub use lines::add_line_tables;
pub use lowering::{Conversion, Lowering, Options, Route, all_stock_passes};
pub use stock::{PRELIMINARY_PASSES, Preliminary};
