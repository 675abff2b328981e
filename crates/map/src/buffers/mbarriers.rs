//! Gives each warpgroup, warp or thread the mbarriers that its iteration creates.
//!
//! Stock makes one global of an `nvgpu.mbarrier.create`, which all units of a block would share. As a
//! buffer, it gets a copy for each.

use crate::{forall::is_block_loop, mapping::is_mapped};
use warpbound_analysis::nvgpu_types::NvgpuType;
use warpbound_ir::{Builder, Op};
use warpbound_ops::{memref, nvgpu, prelude::*};

/// Makes allocations of the mbarriers that are created inside the loops of units smaller than a block.
pub fn allocate_barriers_of_units(site: Op<'_>) {
    for create in site.find_all::<nvgpu::MbarrierCreate>() {
        let group = create.barriers().ty();
        if let Some(buffer) = NvgpuType::of(group).and_then(|ty| ty.barrier_buffer(site.context()))
            && create.ancestors().any(|outer| is_mapped(outer) && !is_block_loop(outer))
        {
            let at = Builder::before(*create);
            create.replace_with(&[at.bridge(memref::Alloc::new(at, buffer).value(), group)]);
        }
    }
}
