//! Internal to Warpbound, with no stable API: matrices that the lanes of a warp hold and multiply together.
//!
//! A `spread` says which lane holds which element of a matrix, and a lane's share is its `fragment`. A
//! `method` multiplies fragments: by one of the chip's instructions, or by plain multiply-adds. Each lane
//! loads and stores its own elements one by one, so any stride and alignment is right. The passes that
//! widen accesses join them where they can.
//!
//! Two kinds of source come here:
//!
//! | Source | Module | Caller |
//! |---|---|---|
//! | A linalg product or a `vector.contract` in a warp's iteration | `warp` | The mapper |
//! | `gpu.subgroup_mma_*` | [`subgroup`] | Lowering |

#![forbid(unsafe_code)]

mod cells;
mod fragment;
mod method;
mod multiply;
mod spread;
pub mod subgroup;
mod warp;

pub use method::Chip;
pub use warp::{ProductReport, Products, Sharing};

use warpbound_ops::Dialect;

/// The dialects that this crate creates ops of.
pub const DIALECTS: &[Dialect] = &[
    Dialect::Amdgpu,
    Dialect::Arith,
    Dialect::Cf,
    Dialect::Gpu,
    Dialect::Llvm,
    Dialect::Memref,
    Dialect::Nvgpu,
    Dialect::Scf,
    Dialect::Simt,
    Dialect::Vector,
];
