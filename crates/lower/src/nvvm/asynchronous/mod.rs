//! Prepares `nvgpu`'s mbarriers, tensor copies and warpgroup products for stock's conversion, and lowers
//! those of them that it gets wrong.

mod fences;
mod tiles;
mod types;
mod warpgroups;

pub use tiles::{Tile, align_dynamic_shared};

use warpbound_ir::{Failed, Op};
use warpbound_ops::{Dialect, prelude::*};

/// Rewrites the ops of a module.
pub fn legalize(device: Op<'_>) -> Result<(), Failed> {
    if !device.any(|op| op.dialect() == Dialect::Nvgpu) {
        return Ok(());
    }
    types::check(device)?;
    fences::acquire_tensor_maps(device);
    fences::ask_for_later_ptx(device);
    fences::publish_stored_tiles(device);
    types::lower_outside_nvgpu(device);
    warpgroups::lower(device)
}
